// Package som implements the supervised Pareto self-organising map (SP-SOM), and
// the unsupervised and weighted maps that its paper compares it with.
package som

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Unlabelled is the category of a vector whose class is unknown.
const Unlabelled = -1

// A Shape describes a map and the vectors that it takes.
type Shape struct {
	Side       int   // the map is a torus of Side × Side units
	Modalities []int // the length of each part of a vector; each is a Pareto objective
	Categories int
}

// FeatureCount returns the length of an input vector.
func (s Shape) FeatureCount() int {
	total := 0
	for _, length := range s.Modalities {
		total += length
	}
	return total
}

// A Map is a supervised Pareto learning self-organising map, after Nakakuni, Itou and
// Dozono. Each unit holds a feature vector followed by a category vector. A conventional
// map has one best-matching unit; this one has the set of units that no other dominates
// across the modalities, so modalities need no weights.
//
// Input vectors may hold NaN for a missing feature, except in Train.
// A Map is not safe for concurrent use.
type Map struct {
	shape        Shape
	unitCount    int
	featureCount int
	weights      []float64 // unit after unit

	// Scratch space, so that recall allocates nothing.
	errors, difference []float64
	front, missing     []int
}

// New returns a map whose weights are all zero.
func New(shape Shape) *Map { return newWithUnitCount(shape, shape.Side*shape.Side) }

func newWithUnitCount(shape Shape, unitCount int) *Map {
	featureCount := shape.FeatureCount()
	return &Map{
		shape:        shape,
		unitCount:    unitCount,
		featureCount: featureCount,
		weights:      make([]float64, unitCount*(featureCount+shape.Categories)),
		errors:       make([]float64, unitCount*(len(shape.Modalities)+1)),
		difference:   make([]float64, featureCount),
		front:        make([]int, 0, unitCount),
		missing:      make([]int, 0, featureCount),
	}
}

// Clone returns a deep copy of m.
func (m *Map) Clone() *Map {
	clone := New(m.shape)
	copy(clone.weights, m.weights)
	return clone
}

// Wipe erases the map's weights and scratch space. It accepts nil.
func (m *Map) Wipe() {
	if m != nil {
		clear(m.weights)
		clear(m.errors)
	}
}

// Weights returns the map's own weights, unit after unit, for saving and restoring.
func (m *Map) Weights() []float64 { return m.weights }

// FeatureCount returns the length of an input vector.
func (m *Map) FeatureCount() int { return m.featureCount }

// UnitCount returns the number of units. Unit u is in row u/Side and column u%Side.
func (m *Map) UnitCount() int { return m.unitCount }

// Unit returns the map's own feature and category vectors for one unit.
//
//go:norace
func (m *Map) Unit(u int) (features, categories []float64) {
	weights := m.getUnitWeights(u)
	return weights[:m.featureCount], weights[m.featureCount:]
}

//go:norace
func (m *Map) getUnitWeights(u int) []float64 {
	width := m.featureCount + m.shape.Categories
	return m.weights[u*width : (u+1)*width]
}

// FindParetoSet returns the units that no other unit dominates: none is as close
// to x in every objective and closer in one. A category other than Unlabelled
// is one more objective. The result is valid until the map's next use.
func (m *Map) FindParetoSet(x []float64, category int) []int {
	defer clear(m.difference)
	x, m.front, m.missing = x[:m.featureCount], m.front[:0], m.missing[:0]
	for i, v := range x {
		if math.IsNaN(v) {
			m.missing = append(m.missing, i)
		}
	}
	for u := range m.UnitCount() {
		errors := m.computeErrors(u, x, category)
		if slices.ContainsFunc(m.front, func(v int) bool { return dominates(m.getErrors(v), errors) }) {
			continue
		}
		m.front = slices.DeleteFunc(m.front, func(v int) bool { return dominates(errors, m.getErrors(v)) })
		m.front = append(m.front, u)
	}
	return m.front
}

//go:norace
func (m *Map) getErrors(u int) []float64 {
	objectives := len(m.shape.Modalities) + 1
	return m.errors[u*objectives : (u+1)*objectives]
}

// computeErrors stores and returns unit u's squared distance from x in each objective.
//
//go:norace
func (m *Map) computeErrors(u int, x []float64, category int) []float64 {
	errors := m.getErrors(u)
	features, categories := m.Unit(u)
	d := floats.SubTo(m.difference, x, features)
	for _, i := range m.missing {
		d[i] = 0
	}
	for objective, length := range m.shape.Modalities {
		errors[objective], d = floats.Dot(d[:length], d[:length]), d[length:]
	}
	sum := 0.0
	if category != Unlabelled {
		for c, w := range categories {
			d := encodeOneHot(c, category) - w
			sum += d * d
		}
	}
	errors[len(errors)-1] = sum
	return errors
}

//go:norace
func dominates(a, b []float64) bool {
	better := false
	for i := range a {
		if a[i] > b[i] {
			return false
		}
		better = better || a[i] < b[i]
	}
	return better
}

//go:norace
func encodeOneHot(index, category int) float64 {
	if index == category {
		return 1
	}
	return 0
}

// Recall returns the category with the largest sum over x's Pareto set.
func (m *Map) Recall(x []float64) int {
	votes := make([]float64, m.shape.Categories)
	for _, u := range m.FindParetoSet(x, Unlabelled) {
		_, categories := m.Unit(u)
		for c, w := range categories {
			votes[c] += w
		}
	}
	return slices.Index(votes, slices.Max(votes))
}

// Learn moves x's Pareto set toward x by the fraction rate. With a category this is
// supervised learning; Unlabelled leaves the category vectors unchanged.
func (m *Map) Learn(x []float64, category int, rate float64) {
	for _, u := range m.FindParetoSet(x, category) {
		features, categories := m.Unit(u)
		for i, v := range x {
			if !math.IsNaN(v) {
				features[i] += rate * (v - features[i])
			}
		}
		if category == Unlabelled {
			continue
		}
		for c := range categories {
			categories[c] += rate * (encodeOneHot(c, category) - categories[c])
		}
	}
}
