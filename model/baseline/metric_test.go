package baseline

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func fitTemplate(t *testing.T, metric Metric, vectors [][]float64) *Template {
	t.Helper()
	template, err := metric.Fit(vectors)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestMetricsMatchTheirDefinitions(t *testing.T) {
	// Means 3 and 20, medians 2 and 20, mean absolute deviations 2.5 and 5, and
	// standard deviations 3.56 and 8.16.
	vectors := [][]float64{{0, 10}, {1, 30}, {3, 20}, {8, 20}}
	x := []float64{6, 12}

	data, _ := buildMatrix(vectors)
	var covariance mat.SymDense
	var factors mat.Cholesky
	stat.CovarianceMatrix(&covariance, data, nil)
	factors.Factorize(&covariance)
	mahalanobis := stat.Mahalanobis(mat.NewVecDense(2, x), mat.NewVecDense(2, []float64{3, 20}), &factors)

	for metric, expected := range map[Metric]float64{
		Euclidean: 9 + 64, Manhattan: 3 + 8, Mahalanobis: mahalanobis * mahalanobis, MedianProximity: 1, ScaledManhattan: 3/2.5 + 8/5.0,
	} {
		template := fitTemplate(t, metric, vectors)
		if got := template.Distance(x); !scalar.EqualWithinAbs(got, expected, 1e-9) {
			t.Errorf("%v: got %v, expected %v", metric, got, expected)
		}
		for _, invalid := range [][]float64{{6}, {6, math.NaN()}} {
			if got := template.Distance(invalid); !math.IsNaN(got) {
				t.Errorf("%v: %v is at distance %v", metric, invalid, got)
			}
		}
	}
}

func TestScaledMetricsIgnoreConstantFeatures(t *testing.T) {
	// Three times 0.1 has a mean that is not quite 0.1.
	line, point := [][]float64{{0, 0.1}, {2, 0.1}, {4, 0.1}}, slices.Repeat([][]float64{{0.1, 0.1}}, 3)
	for metric, expected := range map[Metric]float64{Mahalanobis: 4, ScaledManhattan: 3} {
		if got := fitTemplate(t, metric, line).Distance([]float64{6, 50}); !scalar.EqualWithinAbs(got, expected, 1e-9) {
			t.Errorf("%v from a line: got %v, expected %v", metric, got, expected)
		}
		if got := fitTemplate(t, metric, point).Distance([]float64{6, 50}); got != 0 {
			t.Errorf("%v from a point: got %v", metric, got)
		}
	}
}

func TestRecentreKeepsSpread(t *testing.T) {
	wide := fitTemplate(t, MedianProximity, [][]float64{{0}, {10}, {20}})
	moved, err := wide.Recentre([][]float64{{100}, {101}})
	if err != nil {
		t.Fatal(err)
	}
	got := []float64{moved.Distance([]float64{110}), moved.Distance([]float64{111}), wide.Distance([]float64{10})}
	if !slices.Equal(got, []float64{0, 1, 0}) {
		t.Errorf("got %v", got)
	}
	if _, err := wide.Recentre([][]float64{{1, 2}, {3, 4}}); err == nil {
		t.Error("accepted vectors of another length")
	}
}

func TestFitRejectsInvalidVectors(t *testing.T) {
	for _, vectors := range [][][]float64{nil, {{1}}, {{}, {}}, {{1}, {1, 2}}, {{1}, {math.NaN()}}, {{1}, {math.Inf(1)}}} {
		if _, err := Manhattan.Fit(vectors); err == nil {
			t.Errorf("fitted %v", vectors)
		}
		if _, err := FitEnsemble(vectors, 0, Manhattan.Fit); err == nil {
			t.Errorf("fitted an ensemble to %v", vectors)
		}
	}
	valid := [][]float64{{1}, {2}}
	if _, err := FitEnsemble(valid, 1, Manhattan.Fit); err == nil {
		t.Error("accepted an attribute out of range")
	}
	if _, err := Metric(9).Fit(valid); err == nil {
		t.Error("fitted an unknown metric")
	}
}

func TestMonotonicRunsShareTheirEnds(t *testing.T) {
	for _, c := range []struct {
		values   []float64
		expected []Batch
	}{
		{[]float64{1, 2, 5, 8, 12, 7, 4}, []Batch{{0, 5}, {4, 7}}}, // the paper's example
		{[]float64{1, 2, 1, 2}, []Batch{{0, 2}, {1, 3}, {2, 4}}},
		{[]float64{3, 3, 2, 2, 4}, []Batch{{0, 4}, {3, 5}}},
		{[]float64{3, 3}, []Batch{{0, 2}}},
		{[]float64{3}, nil},
	} {
		var vectors [][]float64
		for i, value := range c.values {
			vectors = append(vectors, []float64{float64(i), value})
		}
		if got := SplitMonotonicRuns(vectors, 1); !slices.Equal(got, c.expected) {
			t.Errorf("%v: got %v, expected %v", c.values, got, c.expected)
		}
	}
}

func TestEnsembleSumsItsBatches(t *testing.T) {
	// The runs' means are 2 and 3.
	ensemble, err := FitEnsemble([][]float64{{0}, {1}, {5}, {1}}, 0, Manhattan.Fit)
	if err != nil {
		t.Fatal(err)
	}
	if got := ensemble.Distance([]float64{10}); got != 8+7 {
		t.Errorf("got %v", got)
	}
}
