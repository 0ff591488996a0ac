package detector

import (
	"time"

	"keytempo/eval"
	"keytempo/eval/protocol"
	"keytempo/model"
	"keytempo/model/baseline"
)

// trainingData is what a detector may use of an account at one round.
type trainingData struct {
	profile *model.Profile
	samples []model.Sample
}

// A scorer returns a higher value for a sample that is more likely genuine.
type scorer = func(model.Sample) float64

// A detector is one row of a comparison.
type detector struct {
	name    string
	prepare func(trainingData) (scorer, error)
}

var (
	fullDetector = detector{"keytempo", func(k trainingData) (scorer, error) { return protocol.NewScorer(k.profile), nil }}
	withEnsemble = detector{"keytempo and MIBE", prepareWithEnsemble}
	baselines    = []detector{newBaselineDetector(baseline.ScaledManhattan), newBaselineDetector(baseline.MedianProximity)}
)

func newBaselineDetector(metric baseline.Metric) detector {
	return detector{metric.String(), func(k trainingData) (scorer, error) {
		template, err := metric.Fit(k.extractVectors())
		return func(s model.Sample) float64 {
			x := extractTimings(s)
			return -template.Distance(x) / float64(len(x))
		}, err
	}}
}

// ensembleWeight is the log odds between a sample that is inside all of the
// ensemble's bands and one that is outside them all.
const ensembleWeight = 2

// prepareWithEnsemble adds MIBE's best form as a further expert: median proximity,
// with bands from all of the training data.
func prepareWithEnsemble(k trainingData) (scorer, error) {
	vectors := k.extractVectors()
	bands, err := baseline.MedianProximity.Fit(vectors)
	if err != nil {
		return nil, err
	}
	ensemble, err := baseline.FitEnsemble(vectors, 0, bands.Recentre)
	return func(s model.Sample) float64 {
		x := extractTimings(s)
		return eval.RankScore(k.profile.ScoreSample(s)) - ensembleWeight*ensemble.Distance(x)/float64(len(ensemble)*len(x))
	}, err
}

func (k trainingData) extractVectors() [][]float64 {
	vectors := make([][]float64, len(k.samples))
	for i, s := range k.samples {
		vectors[i] = extractTimings(s)
	}
	return vectors
}

// extractTimings returns the published detectors' features: each key's hold, gap and
// flight in milliseconds. A missing one is zero.
func extractTimings(s model.Sample) []float64 {
	x := make([]float64, 0, 3*len(s.Holds))
	for i := range s.Holds {
		hold, gap := max(s.Holds[i], 0), max(s.Gaps[i], 0)
		flight := gap - hold
		if s.Holds[i] == model.Missing || s.Gaps[i] == model.Missing {
			flight = 0
		}
		for _, t := range []time.Duration{hold, gap, flight} {
			x = append(x, float64(t)/float64(time.Millisecond))
		}
	}
	return x
}
