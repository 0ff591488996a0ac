package som

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

// fixSeed makes a property test deterministic.
func fixSeed(t *testing.T) {
	t.Helper()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
}

func TestParetoSetIsTheUndominatedUnits(t *testing.T) {
	fixSeed(t)
	rapid.Check(t, func(t *rapid.T) {
		// Few values, so that ties are common.
		value := rapid.Map(rapid.IntRange(0, 3), func(i int) float64 { return float64(i) })
		m := New(Shape{Side: 4, Modalities: []int{1, 1, 1}, Categories: 1})
		m.weights = rapid.SliceOfN(value, len(m.weights), len(m.weights)).Draw(t, "weights")
		x := rapid.SliceOfN(value, 3, 3).Draw(t, "x")

		var expected []int
		for u := range m.UnitCount() {
			dominated := false
			for v := range m.UnitCount() {
				closer, farther := 0, 0
				for i := range x {
					switch ours, theirs := math.Abs(m.getUnitWeights(u)[i]-x[i]), math.Abs(m.getUnitWeights(v)[i]-x[i]); {
					case theirs < ours:
						closer++
					case theirs > ours:
						farther++
					}
				}
				dominated = dominated || closer > 0 && farther == 0
			}
			if !dominated {
				expected = append(expected, u)
			}
		}
		if got := m.FindParetoSet(x, Unlabelled); !slices.Equal(got, expected) {
			t.Fatalf("got %v, expected %v", got, expected)
		}
	})
}

func TestMapIsATorus(t *testing.T) {
	m := New(Shape{Side: 16, Modalities: []int{1}, Categories: 1})
	for _, c := range []struct {
		u, v     int
		expected float64
	}{{0, 15, 1}, {0, 15 * 16, 1}, {0, 255, 2}, {0, 8*16 + 8, 128}, {17, 17, 0}} {
		if got := m.computeSquaredDistance(c.u, c.v); got != c.expected {
			t.Errorf("units %d and %d: got %v, expected %v", c.u, c.v, got, c.expected)
		}
	}
}

// generateClusters returns synthetic examples of four categories. Each modality encodes
// one bit of the category, and the second has 1000 times the scale, so it would dominate
// a single unweighted distance.
func generateClusters(seed uint64, shift float64) []Example {
	random := rand.New(rand.NewPCG(seed, 0))
	var examples []Example
	for i := range 80 {
		category := i % 4
		around := func(bit int) float64 { return float64(bit) + shift + 0.1*random.NormFloat64() }
		small, large := category%2, category/2
		examples = append(examples, Example{[]float64{around(small), around(small), 1000 * around(large), 1000 * around(large)}, category})
	}
	return examples
}

var clusterShape = Shape{Side: 8, Modalities: []int{2, 2}, Categories: 4}

func trainOnClusters(t *testing.T) *Map {
	t.Helper()
	m, err := Train(clusterShape, generateClusters(1, 0), 30)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func countCorrectRecalls(m interface{ Recall(x []float64) int }, examples []Example) (correctCount int) {
	for _, e := range examples {
		if m.Recall(e.Features) == e.Category {
			correctCount++
		}
	}
	return correctCount
}

func TestRecallNeedsNoWeightsBetweenModalities(t *testing.T) {
	if correctCount := countCorrectRecalls(trainOnClusters(t), generateClusters(2, 0)); correctCount < 72 {
		t.Errorf("recalled %d of 80 unseen examples", correctCount)
	}
}

func TestSupervisedLearningFollowsDrift(t *testing.T) {
	frozen := trainOnClusters(t)
	learning := frozen.Clone()
	for step := range 20 {
		for _, e := range generateClusters(uint64(step), 0.04*float64(step+1)) {
			learning.Learn(e.Features, e.Category, 0.2)
		}
	}
	drifted := generateClusters(99, 0.8)
	if with, without := countCorrectRecalls(learning, drifted), countCorrectRecalls(frozen, drifted); with < 72 || without > 50 {
		t.Errorf("of 80, recalled %d with learning and %d without", with, without)
	}
}

func TestUnsupervisedLearningMovesOnlyTheParetoSetsFeatures(t *testing.T) {
	before := trainOnClusters(t)
	m := before.Clone()
	x := []float64{0.3, math.NaN(), 200, 200}
	set := slices.Clone(m.FindParetoSet(x, Unlabelled))
	m.Learn(x, Unlabelled, 0.5)
	for u := range m.UnitCount() {
		expected := slices.Clone(before.getUnitWeights(u))
		if slices.Contains(set, u) {
			for _, i := range []int{0, 2, 3} {
				expected[i] = (expected[i] + x[i]) / 2
			}
		}
		if !floats.EqualApprox(m.getUnitWeights(u), expected, 1e-9) {
			t.Errorf("unit %d: got %v, expected %v", u, m.getUnitWeights(u), expected)
		}
	}
}

func TestMapStartsOnThePrincipalPlane(t *testing.T) {
	// Widest along the last feature, then along the first.
	examples := []Example{{[]float64{0, 7, 10}, 0}, {[]float64{0, 7, -10}, 0}, {[]float64{1, 7, 0}, 0}, {[]float64{-1, 7, 0}, 0}}
	m, err := Train(Shape{Side: 4, Modalities: []int{3}, Categories: 1}, examples, 0)
	if err != nil {
		t.Fatal(err)
	}
	step := func(u int) []float64 {
		d := floats.SubTo(make([]float64, 4), m.getUnitWeights(u), m.getUnitWeights(0))
		return []float64{math.Abs(d[0]), math.Abs(d[1]), math.Abs(d[2])}
	}
	// A unit's step is one standard deviation on a map of side four.
	if !floats.EqualApprox(step(4), []float64{0, 0, math.Sqrt(200.0 / 3)}, 1e-9) ||
		!floats.EqualApprox(step(1), []float64{math.Sqrt(2.0 / 3), 0, 0}, 1e-9) {
		t.Errorf("a row steps by %v and a column by %v", step(4), step(1))
	}
}

func TestTrainRejectsInvalidExamples(t *testing.T) {
	valid := Example{[]float64{1, 2}, 0}
	for name, examples := range map[string][]Example{
		"one":      {valid},
		"short":    {valid, {[]float64{1}, 0}},
		"missing":  {valid, {[]float64{1, math.NaN()}, 0}},
		"category": {valid, {[]float64{1, 2}, 1}},
	} {
		if _, err := Train(Shape{Side: 2, Modalities: []int{2}, Categories: 1}, examples, 1); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestParetoSetAllocatesNothing(t *testing.T) {
	m, x := trainOnClusters(t), []float64{0.5, 0.5, 500, 500}
	if allocations := testing.AllocsPerRun(10, func() { m.FindParetoSet(x, 1) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
