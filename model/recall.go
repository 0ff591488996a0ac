package model

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"keytempo/model/som"
)

// The categories of a profile's map. No impostor samples of a secret exist, so the
// second is a synthetic cohort, scattered widely around the genuine centre.
const (
	genuineCategory = iota
	cohortCategory
	categoryCount
)

const (
	mapSide         = 4
	mapCycleCount   = 3
	mapGenuineCount = 24   // genuine examples in a batch training
	mapCohortCount  = 8    // cohort examples, which then start in one row of the map
	mapLearningRate = 0.15 // of incremental learning

	// RetrainPeriod is the number of samples between batch trainings of the map.
	RetrainPeriod = 10

	// mapFormat precedes exported weights. It must change with their meaning, and is
	// negative because weights without a format begin with a hold feature, which is positive.
	mapFormat = -2
)

// A modality is the range of feature kinds that forms one Pareto objective.
type modality struct{ first, last featureKind }

var modalities = [...]modality{{hold, hold}, {gap, release}, {loudness, loudness}}

// selectObjectives returns the map's modalities. Loudness is included only while
// HasAudioFeatures is true.
func (p *Profile) selectObjectives() []modality {
	if p.HasAudioFeatures() {
		return modalities[:]
	}
	return modalities[:len(modalities)-1]
}

func (p *Profile) computeMapShape() som.Shape {
	shape := som.Shape{Side: mapSide, Categories: categoryCount}
	for _, m := range p.selectObjectives() {
		shape.Modalities = append(shape.Modalities, p.keyCount*int(m.last-m.first+1))
	}
	return shape
}

// trainMap trains a map on the most recent samples and a synthetic cohort.
func (p *Profile) trainMap() (*som.Map, error) {
	shape := p.computeMapShape()
	examples := make([]som.Example, mapGenuineCount, mapGenuineCount+mapCohortCount)
	for i := range examples {
		// A short history is repeated, so that the categories' weights stay the same.
		own := p.history[len(p.history)-1-i%len(p.history)]
		examples[i] = som.Example{Features: p.imputeMissing(own[:shape.FeatureCount()]), Category: genuineCategory}
	}
	// Ordered by tempo, an owner's different rhythms start in different parts of the map.
	slices.SortStableFunc(examples, func(a, b som.Example) int {
		return cmp.Compare(floats.Sum(a.Features[p.keyCount:2*p.keyCount]), floats.Sum(b.Features[p.keyCount:2*p.keyCount]))
	})
	random := rand.New(rand.NewPCG(1, 2))
	for range mapCohortCount {
		examples = append(examples, som.Example{Features: p.drawCohortVector(random, shape.FeatureCount()), Category: cohortCategory})
	}
	defer func() {
		for _, e := range examples {
			clear(e.Features)
		}
	}()
	return som.TrainFromOrderedExamples(shape, examples, mapCycleCount)
}

// drawCohortVector returns the genuine centre, with a random tempo and noise on each key.
func (p *Profile) drawCohortVector(random *rand.Rand, featureCount int) []float64 {
	x := make([]float64, featureCount)
	for _, m := range p.selectObjectives() {
		tempo := random.NormFloat64()
		for key := range p.keyCount {
			deviation := tempo + random.NormFloat64() // shared by the kinds of one key
			for k := m.first; k <= m.last; k++ {
				x[int(k)*p.keyCount+key] = p.getCentreOrTypical(k, key) + deviation*kindPriors[k].spread
			}
		}
	}
	return x
}

func (p *Profile) getCentreOrTypical(k featureKind, key int) float64 {
	if centre := p.fits[k].centre[key]; !math.IsNaN(centre) {
		return centre
	}
	return kindPriors[k].typicalValue
}

// imputeMissing returns a copy of x without NaN.
func (p *Profile) imputeMissing(x []float64) []float64 {
	filled := slices.Clone(x)
	for i, v := range filled {
		if math.IsNaN(v) {
			filled[i] = p.getCentreOrTypical(featureKind(i/p.keyCount), i%p.keyCount)
		}
	}
	return filled
}

// recall queries the map twice. With the genuine label, it finds the genuine units
// nearest to x in each modality, and adds their weighted mean to the zeroed recalled.
// Without a label, it returns the vote: the genuine share of x's Pareto set.
func (p *Profile) recall(x, recalled []float64) (vote float64) {
	set := p.recallMap.FindParetoSet(x, som.Unlabelled)
	for _, u := range set {
		_, labels := p.recallMap.Unit(u)
		vote += labels[genuineCategory] / float64(len(set))
	}

	const minShare = 0.01 // keeps the total weight above zero
	total := 0.0
	for _, u := range p.recallMap.FindParetoSet(x, genuineCategory) {
		unit, labels := p.recallMap.Unit(u)
		// A unit between the categories is partly cohort, and one that is near in only
		// one modality may belong to another rhythm. Both must have a small weight.
		share := max(labels[genuineCategory], minShare)
		weight := share * share / computeTimingDistance(x, unit, p.keyCount)
		floats.AddScaled(recalled[:len(unit)], weight*weight, unit)
		total += weight * weight
	}
	floats.Scale(1/total, recalled)
	return vote
}

// computeTimingDistance returns the mean squared difference between the holds and gaps of
// a and b, in prior spreads. It is at least minDistance.
//
//go:norace
func computeTimingDistance(a, b []float64, keyCount int) float64 {
	const minDistance = 0.1
	sum, count := 0.0, 1.0
	for k := hold; k <= gap; k++ {
		precision := 1 / (kindPriors[k].spread * kindPriors[k].spread)
		for i := int(k) * keyCount; i < int(k+1)*keyCount; i++ {
			if d := a[i] - b[i]; !math.IsNaN(d) {
				sum, count = sum+d*d*precision, count+1
			}
		}
	}
	return minDistance + sum/count
}

// weighBySimilarity gives each of the recent vectors a weight: about 1 for the third that
// is nearest to recalled, and about 0 for a vector of another rhythm.
func weighBySimilarity(weights []float64, recent [][]float64, recalled []float64) {
	const halfWeightRatio = 1.5
	var buffer [recentSampleCount]float64
	defer clear(buffer[:])
	for i, vector := range recent {
		weights[i] = computeTimingDistance(vector, recalled, len(recalled)/int(kindCount))
	}
	sorted := append(buffer[:0], weights...)
	slices.Sort(sorted)
	for i, distance := range weights {
		ratio := distance / (halfWeightRatio * sorted[len(sorted)/3])
		weights[i] = 1 / (1 + ratio*ratio*ratio*ratio)
	}
}
