// Package baseline implements the five distance detectors of Ho and Kang's paper,
// and its mini-batch ensemble (MIBE). They serve for comparison only.
package baseline

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"keytempo/model/internal/pca"
)

// A Metric is a published measure of a vector's distance from a typist's training
// vectors.
type Metric uint8

// The metrics. Median proximity is Al-Jarrah's, and the rest are as Killourhy
// and Maxion define them. Squaring changes no ranking, but it does change a sum.
const (
	Euclidean       Metric = iota // squared distance from the mean
	Manhattan                     // city-block distance from the mean
	Mahalanobis                   // squared, by the covariance's pseudo-inverse
	MedianProximity               // how many features are over a standard deviation from their median
	ScaledManhattan               // Manhattan, in each feature's mean absolute deviations
)

// Metrics lists every metric, in the MIBE paper's order.
var Metrics = []Metric{Euclidean, Manhattan, Mahalanobis, MedianProximity, ScaledManhattan}

func (m Metric) String() string {
	if m > ScaledManhattan {
		return fmt.Sprintf("metric %d", m)
	}
	return [...]string{"Euclidean", "Manhattan", "Mahalanobis", "median proximity", "scaled Manhattan"}[m]
}

// relativeEpsilon is the relative size below which a spread is rounding error.
const relativeEpsilon = 1e-8

// A Template is a metric fitted to some vectors. It is safe for concurrent use.
type Template struct {
	metric Metric
	centre []float64
	scale  []float64   // median proximity's bands, or the Manhattans' weights
	axes   [][]float64 // Mahalanobis: principal axes, each over its standard deviation
}

// Fit takes two or more complete vectors of one length. A feature or direction
// in which they do not vary has no scale, so the scaled metrics ignore it.
func (m Metric) Fit(vectors [][]float64) (*Template, error) {
	data, err := buildMatrix(vectors)
	if err != nil {
		return nil, fmt.Errorf("fit %v: %w", m, err)
	}
	t := &Template{metric: m, centre: m.computeCentre(data)}
	switch m {
	case Euclidean:
	case Manhattan:
		t.scale = slices.Repeat([]float64{1}, len(t.centre))
	case Mahalanobis:
		t.axes, err = computeWhitenedAxes(data)
	case MedianProximity:
		t.scale = summariseColumns(data, func(column []float64) float64 { return stat.StdDev(column, nil) })
	case ScaledManhattan:
		t.scale = summariseColumns(data, computeInverseDeviation)
	default:
		err = errors.New("unknown metric")
	}
	if err != nil {
		return nil, fmt.Errorf("fit %v: %w", m, err)
	}
	return t, nil
}

// Recentre returns a template with t's spread and the centre of vectors.
func (t *Template) Recentre(vectors [][]float64) (*Template, error) {
	data, err := buildMatrix(vectors)
	if err == nil && len(vectors[0]) != len(t.centre) {
		err = fmt.Errorf("vector length is %d, expected %d", len(vectors[0]), len(t.centre))
	}
	if err != nil {
		return nil, fmt.Errorf("recentre %v: %w", t.metric, err)
	}
	moved := *t
	moved.centre = t.metric.computeCentre(data)
	return &moved, nil
}

// Distance is NaN for a vector that is incomplete or of another length.
func (t *Template) Distance(x []float64) float64 {
	if len(x) != len(t.centre) || floats.HasNaN(x) {
		return math.NaN()
	}
	sum := 0.0
	switch t.metric {
	case Euclidean:
		for i, c := range t.centre {
			sum += (x[i] - c) * (x[i] - c)
		}
	case Manhattan, ScaledManhattan:
		for i, c := range t.centre {
			sum += math.Abs(x[i]-c) * t.scale[i]
		}
	case Mahalanobis:
		for _, axis := range t.axes {
			projection := 0.0
			for i, c := range t.centre {
				projection += (x[i] - c) * axis[i]
			}
			sum += projection * projection
		}
	case MedianProximity:
		outlierCount := 0
		for i, c := range t.centre {
			if math.Abs(x[i]-c) > t.scale[i] {
				outlierCount++
			}
		}
		sum = float64(outlierCount)
	}
	return sum
}

func buildMatrix(vectors [][]float64) (*mat.Dense, error) {
	if len(vectors) < 2 || len(vectors[0]) == 0 {
		return nil, fmt.Errorf("got %d vectors, expected at least 2 that are not empty", len(vectors))
	}
	data := mat.NewDense(len(vectors), len(vectors[0]), nil)
	for i, v := range vectors {
		if sum := floats.Sum(v); len(v) != len(vectors[0]) || math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fmt.Errorf("vector %d has length %d, expected %d finite values", i, len(v), len(vectors[0]))
		}
		data.SetRow(i, v)
	}
	return data, nil
}

// summariseColumns calls summarise with a copy of each column.
func summariseColumns(data *mat.Dense, summarise func(column []float64) float64) []float64 {
	rows, columns := data.Dims()
	column, summaries := make([]float64, rows), make([]float64, columns)
	for i := range summaries {
		summaries[i] = summarise(mat.Col(column, i, data))
	}
	return summaries
}

func (m Metric) computeCentre(data *mat.Dense) []float64 {
	return summariseColumns(data, func(column []float64) float64 {
		if m != MedianProximity {
			return stat.Mean(column, nil)
		}
		// stat.Quantile has no kind that takes the middle pair's mean.
		slices.Sort(column)
		return (column[(len(column)-1)/2] + column[len(column)/2]) / 2
	})
}

func computeInverseDeviation(column []float64) float64 {
	mean := stat.Mean(column, nil)
	floats.AddConst(-mean, column)
	deviation := floats.Norm(column, 1) / float64(len(column))
	if deviation <= relativeEpsilon*math.Abs(mean) {
		return 0
	}
	return 1 / deviation
}

// computeWhitenedAxes replaces the pseudo-inverse. The covariance is singular with fewer
// vectors than features, or if one feature is the sum of two others.
func computeWhitenedAxes(data *mat.Dense) ([][]float64, error) {
	directions, variances, err := pca.ComputeAxes(data)
	if err != nil {
		return nil, err
	}
	rounding := relativeEpsilon * floats.Norm(data.RawRowView(0), 2)
	var axes [][]float64
	for i, variance := range variances {
		if variance <= max(relativeEpsilon*variances[0], rounding*rounding) {
			break
		}
		axis := mat.Col(nil, i, directions)
		floats.Scale(1/math.Sqrt(variance), axis)
		axes = append(axes, axis)
	}
	return axes, nil
}
