package som

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"keytempo/model/internal/pca"
)

// An Example is a complete feature vector and its category.
type Example struct {
	Features []float64
	Category int
}

// finalRadius is the neighbourhood radius of the last batch cycle, in units. At this
// radius a unit follows its own examples, and a unit without examples its neighbours.
const finalRadius = 0.5

// Train trains an SP-SOM. It initialises a map on the examples' first two principal
// components, then runs cycleCount batch cycles with a shrinking neighbourhood.
func Train(shape Shape, examples []Example, cycleCount int) (*Map, error) {
	return train(shape, examples, cycleCount, true)
}

// train leaves the units' category vectors at zero unless it is supervised.
func train(shape Shape, examples []Example, cycleCount int, supervised bool) (*Map, error) {
	if err := shape.validateExamples(examples); err != nil {
		return nil, err
	}
	m, data := New(shape), buildExampleMatrix(shape, examples, supervised)
	if err := m.initialiseOnPrincipalPlane(data); err != nil {
		return nil, fmt.Errorf("train map: %w", err)
	}
	m.runBatchCycles(examples, data, cycleCount, max(float64(shape.Side)/4, finalRadius), supervised)
	return m, nil
}

// TrainFromOrderedExamples trains an SP-SOM on examples in which similar ones are
// adjacent. Evenly spaced examples are then an ordered start, which needs neither
// principal components nor a wide neighbourhood, so it is many times faster than Train.
func TrainFromOrderedExamples(shape Shape, examples []Example, cycleCount int) (*Map, error) {
	if err := shape.validateExamples(examples); err != nil {
		return nil, err
	}
	m, data := New(shape), buildExampleMatrix(shape, examples, true)
	defer data.Zero()
	for u := range m.UnitCount() {
		copy(m.getUnitWeights(u), data.RawRowView(u*len(examples)/m.UnitCount()))
	}
	m.runBatchCycles(examples, data, cycleCount, finalRadius, true)
	return m, nil
}

// runBatchCycles shrinks the neighbourhood from firstRadius to finalRadius. data is the
// examples' matrix.
func (m *Map) runBatchCycles(examples []Example, data *mat.Dense, cycleCount int, firstRadius float64, supervised bool) {
	sums, counts := mat.NewDense(m.UnitCount(), m.featureCount+m.shape.Categories, nil), make([]float64, m.UnitCount())
	defer sums.Zero()
	for cycle := range cycleCount {
		// Each example is assigned to every unit of its Pareto set.
		sums.Zero()
		clear(counts)
		for i, e := range examples {
			if !supervised {
				e.Category = Unlabelled
			}
			for _, u := range m.FindParetoSet(e.Features, e.Category) {
				floats.Add(sums.RawRowView(u), data.RawRowView(i))
				counts[u]++
			}
		}
		progress := float64(cycle+1) / float64(cycleCount)
		m.applyBatchUpdate(sums, counts, firstRadius*math.Pow(finalRadius/firstRadius, progress))
	}
}

func (s Shape) validateExamples(examples []Example) error {
	if s.Side < 2 || s.Categories < 1 || s.FeatureCount() < 1 || len(examples) < 2 {
		return fmt.Errorf("train map: shape %+v with %d examples, expected at least side 2, 1 feature, 1 category and 2 examples", s, len(examples))
	}
	for i, e := range examples {
		if len(e.Features) != s.FeatureCount() || floats.HasNaN(e.Features) || e.Category < 0 || e.Category >= s.Categories {
			return fmt.Errorf("train map: example %d has %d features and category %d, expected %d features without NaN and a category below %d",
				i, len(e.Features), e.Category, s.FeatureCount(), s.Categories)
		}
	}
	return nil
}

// buildExampleMatrix returns one row per example, in the layout of a unit.
func buildExampleMatrix(shape Shape, examples []Example, labelled bool) *mat.Dense {
	data := mat.NewDense(len(examples), shape.FeatureCount()+shape.Categories, nil)
	for i, e := range examples {
		copy(data.RawRowView(i), e.Features)
		if labelled {
			data.Set(i, len(e.Features)+e.Category, 1)
		}
	}
	return data
}

// initialiseOnPrincipalPlane gives the map an ordered start. From random weights the
// Pareto sets would be scattered, and training would not converge.
func (m *Map) initialiseOnPrincipalPlane(data *mat.Dense) error {
	axes, variances, err := pca.ComputeAxes(data)
	if err != nil {
		return err
	}
	side := m.shape.Side
	// From two standard deviations below the mean to two above.
	position := func(i int) float64 { return 4*(float64(i)+0.5)/float64(side) - 2 }
	rows, columns := data.Dims()
	column := make([]float64, rows)
	for i := range columns {
		mean := stat.Mean(mat.Col(column, i, data), nil)
		first, second := axes.At(i, 0)*math.Sqrt(variances[0]), axes.At(i, 1)*math.Sqrt(variances[1])
		for u := range m.UnitCount() {
			m.getUnitWeights(u)[i] = mean + position(u/side)*first + position(u%side)*second
		}
	}
	return nil
}

// applyBatchUpdate sets each unit to the weighted mean of the examples assigned to it
// and its neighbours. A unit with no example in range is unchanged.
//
//go:norace
func (m *Map) applyBatchUpdate(sums *mat.Dense, counts []float64, radius float64) {
	side, neighbours := m.shape.Side, m.computeNeighbourhood(radius)
	totals := make([]float64, m.UnitCount())
	for v, count := range counts {
		if count == 0 {
			continue
		}
		sum, row, column := sums.RawRowView(v), v/side, v%side
		for _, n := range neighbours {
			u := (row+n.rows)%side*side + (column+n.columns)%side
			if totals[u] == 0 {
				clear(m.getUnitWeights(u))
			}
			floats.AddScaled(m.getUnitWeights(u), n.weight, sum)
			totals[u] += n.weight * count
		}
	}
	for u, total := range totals {
		if total > 0 {
			floats.Scale(1/total, m.getUnitWeights(u))
		}
	}
}

// A neighbour is a row and column offset on the torus, and its weight.
type neighbour struct {
	rows, columns int
	weight        float64
}

// computeNeighbourhood returns a Gaussian kernel, truncated at three radii. On a torus
// it is the same for all units.
func (m *Map) computeNeighbourhood(radius float64) []neighbour {
	neighbours := make([]neighbour, 0, m.UnitCount())
	for u := range m.UnitCount() {
		if distance := m.computeSquaredDistance(0, u) / (radius * radius); distance <= 9 {
			neighbours = append(neighbours, neighbour{u / m.shape.Side, u % m.shape.Side, math.Exp(-distance / 2)})
		}
	}
	return neighbours
}

// computeSquaredDistance measures between units u and v on the torus, whose edges wrap.
func (m *Map) computeSquaredDistance(u, v int) float64 {
	side := m.shape.Side
	around := func(a, b int) int {
		d := max(a-b, b-a)
		return min(d, side-d)
	}
	rows, columns := around(u/side, v/side), around(u%side, v%side)
	return float64(rows*rows + columns*columns)
}
