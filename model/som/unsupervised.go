package som

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// TrainPareto trains a P-SOM: like Train, but without the categories. Each unit then
// takes the most frequent category of the examples that are Pareto optimal for it
// (inverse Pareto mapping), so that Recall is a majority vote.
func TrainPareto(shape Shape, examples []Example, cycleCount int) (*Map, error) {
	m, err := train(shape, examples, cycleCount, false)
	if err != nil {
		return nil, err
	}
	// The inverse mapping is recall on a map whose units are the examples.
	inverse := newWithUnitCount(shape, len(examples))
	inverse.weights = buildExampleMatrix(shape, examples, true).RawMatrix().Data
	for u := range m.UnitCount() {
		features, categories := m.Unit(u)
		categories[inverse.Recall(features)] = 1
	}
	return m, nil
}

// A WeightedMap is a conventional self-organising map. It concatenates the weighted
// modalities, and so has one objective and one best-matching unit. It is not safe for
// concurrent use.
type WeightedMap struct {
	som     *Map
	weights []float64 // one for each feature
}

// TrainWeighted trains a conventional map, given a weight for each modality.
// Each unit takes the category of the example nearest to it.
func TrainWeighted(shape Shape, weights []float64, examples []Example, cycleCount int) (*WeightedMap, error) {
	if sum := floats.Sum(weights); len(weights) != len(shape.Modalities) || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, fmt.Errorf("train map: weights are %v, expected one finite weight for each of %d modalities", weights, len(shape.Modalities))
	}
	if err := shape.validateExamples(examples); err != nil {
		return nil, err
	}
	var w WeightedMap
	for i, length := range shape.Modalities {
		w.weights = append(w.weights, slices.Repeat(weights[i:i+1], length)...)
	}
	weighted := make([]Example, len(examples))
	for i, e := range examples {
		weighted[i] = Example{w.applyWeights(e.Features), e.Category}
	}
	shape.Modalities = []int{len(w.weights)}
	var err error
	if w.som, err = TrainPareto(shape, weighted, cycleCount); err != nil {
		return nil, err
	}
	return &w, nil
}

func (w *WeightedMap) applyWeights(x []float64) []float64 {
	return floats.MulTo(make([]float64, len(x)), x, w.weights)
}

// Recall returns the category of the unit nearest to x.
func (w *WeightedMap) Recall(x []float64) int { return w.som.Recall(w.applyWeights(x)) }
