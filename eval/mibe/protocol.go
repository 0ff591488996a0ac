package mibe

import (
	"fmt"
	"slices"

	"keytempo/eval"
	"keytempo/model/baseline"
)

const (
	// minTypists rejects a corpus in which only a few typists have enough samples.
	minTypists = 10
	// maxImpostors is four times the paper's count. Testing all pairs takes time and
	// memory quadratic in the number of typists.
	maxImpostors = 200
)

// A protocol is one of the paper's tables: its method and its results.
type protocol struct {
	table, data                                  string
	trainingCount, testCount, samplesPerImpostor int // genuine samples learned, genuine samples tested, samples per impostor
	typists, attributes                          int // in the paper's data
	paper                                        map[baseline.Metric]summary
}

// A summary holds mean equal error rates: of a detector alone, and of its ensembles, one
// for each attribute that can split the training data.
type summary struct{ alone, minimum, maximum, mean float64 }

// protocols are tried in order, so the one that needs the most samples is first.
var protocols = []protocol{
	{
		table: "Table 1", data: "CMU", trainingCount: 200, testCount: 200, samplesPerImpostor: 5, typists: 51, attributes: 31,
		paper: map[baseline.Metric]summary{
			baseline.Euclidean:       {0.171, 0.170, 0.173, 0.17148},
			baseline.Manhattan:       {0.153, 0.127, 0.129, 0.12303},
			baseline.Mahalanobis:     {0.110, 0.154, 0.160, 0.15668},
			baseline.MedianProximity: {0.080, 0.074, 0.076, 0.07455},
			baseline.ScaledManhattan: {0.096, 0.090, 0.093, 0.09187},
		},
	},
	{
		table: "Table 2", data: "GREYC login", trainingCount: 60, testCount: 30, samplesPerImpostor: 1, typists: 31, attributes: 49,
		paper: map[baseline.Metric]summary{
			baseline.Euclidean:       {0.167, 0.160, 0.169, 0.16602},
			baseline.Manhattan:       {0.098, 0.090, 0.098, 0.09429},
			baseline.Mahalanobis:     {0.099, 0.175, 0.192, 0.18447},
			baseline.MedianProximity: {0.065, 0.040, 0.047, 0.04349},
			baseline.ScaledManhattan: {0.059, 0.059, 0.073, 0.06796},
		},
	},
}

// A benchmark is a protocol and the vectors that it takes from a corpus.
type benchmark struct {
	protocol
	vectors [][][]float64 // by typist, then in time order
}

func newBenchmark(records []eval.Record) (*benchmark, error) {
	var sampleCount, found int
	for _, p := range protocols {
		sampleCount = p.trainingCount + p.testCount
		typists := eval.SelectCommonPhrase(records, sampleCount, (*eval.Record).HasReleases)
		if found = len(typists); found < minTypists {
			continue
		}
		b := &benchmark{p, make([][][]float64, found)}
		withEnter := eval.CheckAll(typists, func(r *eval.Record) bool { return r.Enter != nil })
		withEnterUp := eval.CheckAll(typists, func(r *eval.Record) bool { return r.EnterUp != nil })
		for t, typed := range typists {
			for i := range sampleCount {
				b.vectors[t] = append(b.vectors[t], extractAttributes(&typed[i], withEnter, withEnterUp))
			}
		}
		return b, nil
	}
	return nil, fmt.Errorf("it needs %d typists who each typed one phrase %d times, with releases; the file has %d",
		minTypists, sampleCount, found)
}

// extractAttributes follows the CMU file's order: each key's hold, then the times to the
// next press from its press and from its release.
func extractAttributes(r *eval.Record, withEnter, withEnterUp bool) []float64 {
	presses := r.Down
	if withEnter {
		presses = append(slices.Clip(presses), *r.Enter)
	}
	vector := make([]float64, 0, 3*len(presses))
	for i, up := range r.Up {
		vector = append(vector, up.Minus(presses[i]))
		if i+1 < len(presses) {
			vector = append(vector, presses[i+1].Minus(presses[i]), presses[i+1].Minus(up))
		}
	}
	if withEnterUp {
		vector = append(vector, r.EnterUp.Minus(*r.Enter))
	}
	return vector
}

// buildTrial returns the training vectors and probes for the typist at genuineIndex.
func (b *benchmark) buildTrial(genuineIndex int) *trial {
	t := &trial{training: b.vectors[genuineIndex][:b.trainingCount], probes: slices.Clone(b.vectors[genuineIndex][b.trainingCount:]), genuineCount: b.testCount}
	for i := range b.countImpostors() {
		t.probes = append(t.probes, b.vectors[(genuineIndex+1+i)%len(b.vectors)][:b.samplesPerImpostor]...)
	}
	return t
}

// countImpostors returns how many other typists each one is tested against.
func (b *benchmark) countImpostors() int { return min(len(b.vectors)-1, maxImpostors) }
