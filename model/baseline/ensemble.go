package baseline

import (
	"cmp"
	"fmt"
)

// A Batch is the vectors from Start up to, but not including, End.
type Batch struct{ Start, End int }

// SplitMonotonicRuns splits vectors, which are in time order, wherever attribute changes
// direction. The vector at a turning point is in both runs, so each has at least two. An
// equal value continues a run.
func SplitMonotonicRuns(vectors [][]float64, attribute int) []Batch {
	if len(vectors) < 2 {
		return nil
	}
	var runs []Batch
	start, direction := 0, 0
	for i := 1; i < len(vectors); i++ {
		step := cmp.Compare(vectors[i][attribute], vectors[i-1][attribute])
		if step*direction < 0 {
			runs, start = append(runs, Batch{start, i}), i-1
		}
		direction = cmp.Or(step, direction)
	}
	return append(runs, Batch{start, len(vectors)})
}

// An Ensemble is Ho and Kang's mini-batch ensemble (MIBE): a template for each
// monotonic run of the training vectors.
type Ensemble []*Template

// FitEnsemble splits vectors, which are in time order, by one attribute, and fits
// a template to each run.
func FitEnsemble(vectors [][]float64, attribute int, fit func([][]float64) (*Template, error)) (Ensemble, error) {
	if _, err := buildMatrix(vectors); err != nil {
		return nil, fmt.Errorf("fit ensemble: %w", err)
	}
	if attribute < 0 || attribute >= len(vectors[0]) {
		return nil, fmt.Errorf("fit ensemble: attribute is %d, expected 0 to %d", attribute, len(vectors[0])-1)
	}
	var ensemble Ensemble
	for _, run := range SplitMonotonicRuns(vectors, attribute) {
		template, err := fit(vectors[run.Start:run.End])
		if err != nil {
			return nil, err
		}
		ensemble = append(ensemble, template)
	}
	return ensemble, nil
}

// Distance is the sum of the templates' distances.
func (e Ensemble) Distance(x []float64) float64 {
	sum := 0.0
	for _, template := range e {
		sum += template.Distance(x)
	}
	return sum
}
