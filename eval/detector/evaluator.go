package detector

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/model"
)

// An evaluator holds the accounts to evaluate.
type evaluator struct {
	accounts []*protocol.Account
	progress *parallel.Progress
}

// measure returns each detector's results under the protocol of buildRounds.
func (b evaluator) measure(stage string, buildRounds func(*protocol.Account) []protocol.Round, detectors []detector) ([]results, error) {
	byAccount, err := parallel.Map(b.progress, stage, len(b.accounts), func(i int) ([]eval.Scores, error) {
		rounds := buildRounds(b.accounts[i])
		profile, err := model.NewProfile(b.accounts[i].KeyCount())
		if err != nil {
			return nil, err
		}
		scores, training := make([]eval.Scores, len(detectors)), trainingData{profile: profile}
		for _, round := range rounds {
			training.samples = append(training.samples, round.Training...)
			if err := protocol.LearnAll(profile, round.Training); err != nil {
				return nil, err
			}
			for c := range detectors {
				score, err := detectors[c].prepare(training)
				if err != nil {
					return nil, err
				}
				scores[c].Add(round.Score(score))
			}
		}
		return scores, nil
	})
	all := make([]results, len(detectors))
	for _, scores := range byAccount {
		for c := range scores {
			if scores[c].Genuine != nil {
				all[c] = append(all[c], scores[c])
			}
		}
	}
	return all, err
}

// results are one detector's scores, account by account.
type results []eval.Scores

// computeMeanEER gives each account its own threshold. It is NaN without accounts.
func (r results) computeMeanEER() float64 {
	if len(r) == 0 {
		return math.NaN()
	}
	rates := make([]float64, len(r))
	for i, scores := range r {
		rates[i] = scores.ComputeCurve().ComputeEER()
	}
	return stat.Mean(rates, nil)
}

// computePooledEER is NaN without accounts.
func (r results) computePooledEER() float64 {
	if len(r) == 0 {
		return math.NaN()
	}
	return r.computePooledCurve().ComputeEER()
}

// computePooledCurve gives all accounts one threshold.
func (r results) computePooledCurve() eval.Curve {
	var all eval.Scores
	for _, scores := range r {
		all.Add(scores)
	}
	return all.ComputeCurve()
}
