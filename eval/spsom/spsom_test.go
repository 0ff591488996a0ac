package spsom

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"keytempo/eval"
	"keytempo/model/som"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

func TestFindingsOnKeystroke100(t *testing.T) {
	records, err := eval.ReadCorpus(harness.RequireDataset(t, "../..", "keystroke100.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	d, err := newDataset(records)
	if err != nil {
		t.Fatal(err)
	}
	// Between them, the two splits test every sample.
	r, err := d.measure(workload{[][]int{{0, 2, 4, 6, 8}, {1, 3, 5, 7, 9}}, 1, []float64{learningRate}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range r.buildReport().Findings {
		// These two are within one run's variation of their margin, and are checked
		// below.
		if !f.Held && !strings.HasPrefix(f.Claim, "supervised learning holds") {
			t.Errorf("did not hold: %s (%s)", f.Claim, f.Evidence)
		}
	}
	drifted, noisy := r.drift[learningRate], r.noise[learningRate]
	if with, unsupervisedRate, without := drifted.computeFinalRate(supervised), drifted.computeFinalRate(unsupervised), drifted.computeFinalRate(noLearning); with > 0.1 || unsupervisedRate < 2*with || without < 0.5 {
		t.Errorf("drift ends at %.2f supervised, %.2f unsupervised and %.2f without learning", with, unsupervisedRate, without)
	}
	if with, without := noisy.computeFinalRate(supervised), noisy.computeFinalRate(noLearning); with > without+2*margin {
		t.Errorf("noise ends at %.2f supervised and %.2f without learning", with, without)
	}
}

func TestFindingsFollowResults(t *testing.T) {
	newMatrixWithFRR := func(percent int) (c confusionMatrix) {
		for i := range c {
			c[i][i], c[i][(i+1)%typistCount] = 100-percent, percent
		}
		return c
	}
	newSeriesWithFinalRates := func(rates ...float64) map[float64]*frrSeries {
		var c frrSeries
		for l, rate := range rates {
			for round := 1; round < roundCount; round++ {
				c[l][round] = rate
			}
		}
		return map[float64]*frrSeries{learningRate: &c}
	}
	for held, r := range map[bool]*results{
		true: {drift: newSeriesWithFinalRates(0.5, 0.2, 0.04), noise: newSeriesWithFinalRates(0.1, 0.3, 0.14), splitErrors: splitErrors{
			spSOM: [3]confusionMatrix{newMatrixWithFRR(20), newMatrixWithFRR(40), newMatrixWithFRR(10)}, pSOM: [3]confusionMatrix{2: newMatrixWithFRR(11)},
			weighted: [3]confusionMatrix{newMatrixWithFRR(10), newMatrixWithFRR(16), newMatrixWithFRR(12)}, incremental: [passCount]confusionMatrix{passCount - 1: newMatrixWithFRR(9)},
		}},
		false: {drift: newSeriesWithFinalRates(0.5, 0.2, 0.06), noise: newSeriesWithFinalRates(0.1, 0.1, 0.16), splitErrors: splitErrors{
			spSOM: [3]confusionMatrix{newMatrixWithFRR(20), newMatrixWithFRR(40), newMatrixWithFRR(21)}, pSOM: [3]confusionMatrix{2: newMatrixWithFRR(20)},
			weighted: [3]confusionMatrix{newMatrixWithFRR(10), newMatrixWithFRR(14), newMatrixWithFRR(12)}, incremental: [passCount]confusionMatrix{passCount - 1: newMatrixWithFRR(22)},
		}},
	} {
		for _, f := range r.checkFindings() {
			if f.Held != held {
				t.Errorf("%s (%s): held is %v", f.Claim, f.Evidence, f.Held)
			}
		}
	}
}

func TestRatesOfOneTypist(t *testing.T) {
	c := confusionMatrix{{3, 1}, {2, 2}, {0, 0, 4}}
	if frr, far := c.computeRates(0); frr != 1.0/4 || far != 2.0/8 {
		t.Errorf("FRR %v, FAR %v", frr, far)
	}
}

func TestModalitySelection(t *testing.T) {
	for _, c := range []struct {
		releases, levels bool
		expected         [2]int // lengths; none if it does not apply
	}{{true, false, [2]int{8, 7}}, {true, true, [2]int{15, 8}}, {false, true, [2]int{7, 8}}, {false, false, [2]int{}}} {
		var records []eval.Record
		for seed := range uint64(typistCount) {
			synthetic := typist.NewSynthetic(seed, 8)
			for range sampleCount {
				r := eval.Record{Typist: strconv.FormatUint(seed, 10), KeyTimes: synthetic.NextSample()}
				if !c.releases {
					r.Up = nil
				}
				if c.levels {
					r.Level = make([]float64, 8)
				}
				records = append(records, r)
			}
		}
		var got [2]int
		if d, err := newDataset(records); err == nil {
			got = d.lengths
		}
		if got != c.expected {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPerturbedFeatureCounts(t *testing.T) {
	d := &dataset{lengths: [2]int{15, 8}}
	examples := []som.Example{{Features: slices.Repeat([]float64{1}, 23)}}
	for _, c := range []struct {
		perturb   *perturbation
		expected  [2]int
		low, high float64
	}{{&drift, [2]int{4, 2}, 0.9, 0.9}, {&noise, [2]int{8, 4}, 0.5, 1.5}} {
		x := d.perturbExamples(examples, c.perturb, rand.New(rand.NewPCG(1, 1)))[0].Features
		for modality, expected := range c.expected {
			changed := slices.DeleteFunc(slices.Clone(d.sliceModality(x, modality)), func(v float64) bool { return v == 1 })
			if len(changed) != expected || slices.Min(changed) < c.low || slices.Max(changed) > c.high {
				t.Errorf("%s changed modality %d to %v", c.perturb.name, modality, changed)
			}
		}
	}
}
