package mibe

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"keytempo/eval"
	"keytempo/model/baseline"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

func TestTable1WithoutMIBE(t *testing.T) {
	records, err := eval.ReadCorpus(harness.RequireDataset(t, "../..", "DSL-StrongPasswordData.csv"))
	if err != nil {
		t.Fatal(err)
	}
	b, err := newBenchmark(records)
	if err != nil || !strings.HasSuffix(b.describeProtocol(), "51 typists and 31 attributes, as the paper had.") {
		t.Fatalf("not the paper's data: %v", err)
	}
	for i, expected := range []float64{0.171, 0.153, 0.110, 0.080, 0.096} {
		mean := 0.0
		for genuineIndex := range b.vectors {
			trial := b.buildTrial(genuineIndex)
			template, err := baseline.Metrics[i].Fit(trial.training)
			if err != nil {
				t.Fatal(err)
			}
			mean += trial.splitScores(trial.scoreProbes(template)).ComputeCurve().ComputeEER() / float64(len(b.vectors))
		}
		if near := math.Abs(mean-expected) <= 0.001; !near {
			t.Errorf("%v: got %.4f, expected %.3f", baseline.Metrics[i], mean, expected)
		}
	}
}

// generateCorpus returns a synthetic corpus of four keys in which typists 0 and 1 share
// a rhythm, as do 2 and 3, and so on, so that no detector is perfect.
func generateCorpus(typists, sampleCount int) []eval.Record {
	var records []eval.Record
	for seed := range uint64(typists / 2) {
		source := typist.NewSynthetic(seed, 4)
		for range 2 {
			name := strconv.Itoa(len(records))
			for range sampleCount {
				records = append(records, eval.Record{Typist: name, KeyTimes: source.NextSample()})
			}
		}
	}
	return records
}

func TestProtocolSelection(t *testing.T) {
	for _, c := range []struct {
		typists, sampleCount int
		expected             string
	}{{10, 400, "Table 1"}, {10, 399, "Table 2"}, {10, 89, "the file has 0"}, {8, 400, "the file has 8"}} {
		var got string
		if b, err := newBenchmark(generateCorpus(c.typists, c.sampleCount)); err != nil {
			got = err.Error()
		} else {
			got = b.table
		}
		if !strings.HasSuffix(got, c.expected) {
			t.Errorf("%d typists × %d: got %q, expected %q", c.typists, c.sampleCount, got, c.expected)
		}
	}
}

func TestImpostorCountIsCapped(t *testing.T) {
	b, err := newBenchmark(generateCorpus(maxImpostors+10, 90))
	if err != nil {
		t.Fatal(err)
	}
	if probes := len(b.buildTrial(20).probes); probes != b.testCount+maxImpostors || !strings.Contains(b.describeProtocol(), "the next 200 typists") {
		t.Errorf("%d probes: %s", probes, b.describeProtocol())
	}
}

func TestCachedRunsEqualFullEnsembles(t *testing.T) {
	b, err := newBenchmark(generateCorpus(10, 90))
	if err != nil {
		t.Fatal(err)
	}
	trial := b.buildTrial(0)
	for _, metric := range baseline.Metrics {
		rates, err := trial.evaluateEnsembles(metric.Fit)
		if err != nil || len(rates) != 12 {
			t.Fatalf("%d attributes, %v", len(rates), err)
		}
		for attribute, got := range rates {
			ensemble, err := baseline.FitEnsemble(trial.training, attribute, metric.Fit)
			if err != nil {
				t.Fatal(err)
			}
			var scores []float64
			for _, x := range trial.probes {
				scores = append(scores, -ensemble.Distance(x))
			}
			if expected := trial.splitScores(scores).ComputeCurve().ComputeEER(); got != expected {
				t.Errorf("%v by attribute %d: got %v, expected %v", metric, attribute, got, expected)
			}
		}
	}
}
