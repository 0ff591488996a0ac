package spsom

import (
	"fmt"
	"slices"

	"keytempo/model/som"
)

// passCount is how often the paper repeats the test with incremental learning.
const passCount = 5

// bothModalities selects the two modalities.
var bothModalities = []int{0, 1}

// weightings are the conventional map's, of the first modality against the second.
var weightings = [...][]float64{{10, 1}, {1, 1}, {1, 10}}

// classifyAll returns recall's confusion matrix on examples.
func classifyAll(recall func(x []float64) int, examples []som.Example) (c confusionMatrix) {
	for _, e := range examples {
		c[e.Category][recall(e.Features)]++
	}
	return c
}

// splitErrors hold every map's confusion matrix on one split, or their sums over
// several.
type splitErrors struct {
	spSOM, pSOM [3]confusionMatrix // the first modality, the second, both
	weighted    [len(weightings)]confusionMatrix
	incremental [passCount]confusionMatrix
}

func (s *splitErrors) listMatrices() []*confusionMatrix {
	var all []*confusionMatrix
	for _, group := range [][]confusionMatrix{s.spSOM[:], s.pSOM[:], s.weighted[:], s.incremental[:]} {
		for i := range group {
			all = append(all, &group[i])
		}
	}
	return all
}

func (s *splitErrors) add(other *splitErrors) {
	otherMatrices := other.listMatrices()
	for i, c := range s.listMatrices() {
		c.add(otherMatrices[i])
	}
}

// evaluateSplit trains on each typist's samples at trainingIndices, and tests the rest.
func (d *dataset) evaluateSplit(trainingIndices []int) (*splitErrors, error) {
	var training, tested []som.Example
	for i, e := range d.examples {
		if slices.Contains(trainingIndices, i/typistCount) {
			training = append(training, e)
		} else {
			tested = append(tested, e)
		}
	}
	var (
		s  splitErrors
		v  view
		sp *som.Map
	)
	for i, modalities := range [][]int{{0}, {1}, bothModalities} {
		v = d.buildView(modalities, training, tested)
		p, err := som.TrainPareto(v.shape, v.training, cycleCount)
		if err != nil {
			return nil, fmt.Errorf("P-SOM: %w", err)
		}
		if sp, err = som.Train(v.shape, v.training, cycleCount); err != nil {
			return nil, fmt.Errorf("SP-SOM: %w", err)
		}
		s.pSOM[i], s.spSOM[i] = classifyAll(p.Recall, v.test), classifyAll(sp.Recall, v.test)
	}
	// The view and the SP-SOM are now those of both modalities.
	for i, weights := range weightings {
		m, err := som.TrainWeighted(v.shape, weights, v.training, cycleCount)
		if err != nil {
			return nil, fmt.Errorf("weighted SOM: %w", err)
		}
		s.weighted[i] = classifyAll(m.Recall, v.test)
	}
	for pass := range passCount {
		s.incremental[pass] = supervised.classifyAndLearn(sp, v.test, learningRate)
	}
	return &s, nil
}
