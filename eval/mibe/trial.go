package mibe

import (
	"gonum.org/v1/gonum/floats"

	"keytempo/eval"
	"keytempo/model/baseline"
)

// A trial treats one typist as genuine and the rest as impostors.
type trial struct {
	training     [][]float64
	probes       [][]float64 // genuine first, then impostor
	genuineCount int         // of the probes
}

// scoreProbes returns each probe's negated distance from template.
func (t *trial) scoreProbes(template *baseline.Template) []float64 {
	scores := make([]float64, len(t.probes))
	for i, x := range t.probes {
		scores[i] = -template.Distance(x)
	}
	return scores
}

func (t *trial) splitScores(scores []float64) eval.Scores {
	return eval.Scores{Genuine: scores[:t.genuineCount], Impostor: scores[t.genuineCount:]}
}

// evaluateEnsembles returns the equal error rate of each attribute's baseline.Ensemble.
// It does not build them: most runs recur under other attributes, and scoring each run
// once is five times as fast.
func (t *trial) evaluateEnsembles(fit func(batch [][]float64) (*baseline.Template, error)) ([]float64, error) {
	scored := map[baseline.Batch][]float64{}
	rates := make([]float64, len(t.training[0]))
	for attribute := range rates {
		sums := make([]float64, len(t.probes))
		for _, run := range baseline.SplitMonotonicRuns(t.training, attribute) {
			if scored[run] == nil {
				template, err := fit(t.training[run.Start:run.End])
				if err != nil {
					return nil, err
				}
				scored[run] = t.scoreProbes(template)
			}
			floats.Add(sums, scored[run])
		}
		rates[attribute] = t.splitScores(sums).ComputeCurve().ComputeEER()
	}
	return rates, nil
}
