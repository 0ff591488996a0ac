package spsom

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"keytempo/eval/report"
)

const (
	// margin is the change of FRR that counts as large. The paper gives no statistical
	// test, and describes a rate of 5% as maintained.
	margin = 0.05
	// finalRoundCount rounds are averaged for a series' final rate.
	finalRoundCount = 5
)

func (c *frrSeries) computeFinalRate(l learningMode) float64 {
	return stat.Mean(c[l][roundCount-finalRoundCount:], nil)
}

// checkFindings tests each of the paper's claims against the results.
func (r *results) checkFindings() []report.Finding {
	one, other, combined := r.spSOM[0].computeFRR(), r.spSOM[1].computeFRR(), r.spSOM[2].computeFRR()
	unsupervisedRate, lastPass := r.pSOM[2].computeFRR(), r.incremental[passCount-1].computeFRR()
	var weighted []float64
	for i := range r.weighted {
		weighted = append(weighted, r.weighted[i].computeFRR())
	}
	best, worst := slices.Min(weighted), slices.Max(weighted)
	drifted, noisy := r.drift[learningRate], r.noise[learningRate]
	driftStart, driftEnd, driftFrozen := drifted[supervised][0], drifted.computeFinalRate(supervised), drifted.computeFinalRate(noLearning)
	noiseEnd, noiseFrozen, noiseUnsupervised := noisy.computeFinalRate(supervised), noisy.computeFinalRate(noLearning), noisy.computeFinalRate(unsupervised)
	return []report.Finding{
		newFinding("two modalities beat either", combined < min(one, other),
			"SP-SOM's FRR is %s with both, and %s and %s with one", combined, one, other),
		newFinding("a conventional map depends heavily on its weights", worst-best > margin,
			"its FRR runs from %s to %s", best, worst),
		newFinding("SP-SOM beats P-SOM", combined < unsupervisedRate, "FRR %s against %s", combined, unsupervisedRate),
		newFinding("repeated incremental learning lowers the error", lastPass < combined,
			"FRR %s in the last pass, and %s without learning", lastPass, combined),
		newFinding("supervised learning holds under drift", driftEnd <= driftStart+margin && driftEnd <= driftFrozen,
			"FRR goes from %s to %s, and to %s without learning", driftStart, driftEnd, driftFrozen),
		newFinding("supervised learning holds under noise", noiseEnd <= noiseFrozen+margin,
			"FRR ends at %s, and at %s without learning", noiseEnd, noiseFrozen),
		newFinding("unsupervised learning is harmed by noise", noiseUnsupervised > max(noiseFrozen, noiseEnd),
			"FRR ends at %s, and at %s without learning", noiseUnsupervised, noiseFrozen),
	}
}

// newFinding substitutes one rate for each %s in evidence.
func newFinding(claim string, held bool, evidence string, rates ...float64) report.Finding {
	for _, rate := range rates {
		evidence = strings.Replace(evidence, "%s", report.Percent.Format(rate), 1)
	}
	return report.Finding{Claim: claim, Held: held, Evidence: evidence}
}
