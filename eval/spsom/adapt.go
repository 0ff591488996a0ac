package spsom

import (
	"math"
	"math/rand/v2"
	"slices"

	"keytempo/model/som"
)

// roundCount is how often the paper perturbs and tests every sample.
const roundCount = 20

// A learningMode is how a map learns a vector after classifying it.
type learningMode int

const (
	noLearning learningMode = iota
	unsupervised
	supervised
	learningModeCount
)

func (l learningMode) String() string {
	return [...]string{"no learning", "unsupervised", "supervised"}[l]
}

// classifyAndLearn classifies each example before learning it.
func (l learningMode) classifyAndLearn(m *som.Map, examples []som.Example, rate float64) (c confusionMatrix) {
	for _, e := range examples {
		c[e.Category][m.Recall(e.Features)]++
		if l == unsupervised {
			e.Category = som.Unlabelled
		}
		if l != noLearning {
			m.Learn(e.Features, e.Category, rate)
		}
	}
	return c
}

// A perturbation scales some features of each vector, chosen at random in each round.
type perturbation struct {
	name, title string
	fractions   [2]float64 // of each modality's features, as in the paper
	factor      func(*rand.Rand) float64
	cumulative  bool // the next round starts from the changed vector
}

var (
	drift = perturbation{
		name: "drift", title: "Drift: a quarter of the features shrink by 10% each round",
		fractions: [2]float64{4.0 / 15, 2.0 / 8}, factor: func(*rand.Rand) float64 { return 0.9 }, cumulative: true,
	}
	noise = perturbation{
		name: "noise", title: "Noise: half of the features are off by up to 50%",
		fractions: [2]float64{8.0 / 15, 4.0 / 8}, factor: func(r *rand.Rand) float64 { return 0.5 + r.Float64() },
	}
)

func (d *dataset) perturbExamples(examples []som.Example, perturb *perturbation, random *rand.Rand) []som.Example {
	perturbed := slices.Clone(examples)
	for i := range perturbed {
		perturbed[i].Features = slices.Clone(perturbed[i].Features)
		for modality, fraction := range perturb.fractions {
			part := d.sliceModality(perturbed[i].Features, modality)
			for _, feature := range random.Perm(len(part))[:int(math.Round(fraction*float64(len(part))))] {
				part[feature] *= perturb.factor(random)
			}
		}
	}
	return perturbed
}

// An frrSeries is the false rejection rate in each round, for each learning mode.
type frrSeries [learningModeCount][roundCount]float64

// runPerturbation tests one copy of trained per learning mode on the same perturbed
// examples.
func (d *dataset) runPerturbation(trained *som.Map, examples []som.Example, perturb *perturbation, rate float64, seed int) *frrSeries {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var maps [learningModeCount]*som.Map
	for l := range maps {
		maps[l] = trained.Clone()
	}
	var c frrSeries
	for round := range roundCount {
		perturbed := d.perturbExamples(examples, perturb, random)
		for l := range learningModeCount {
			matrix := l.classifyAndLearn(maps[l], perturbed, rate)
			c[l][round] = matrix.computeFRR()
		}
		if perturb.cumulative {
			examples = perturbed
		}
	}
	return &c
}
