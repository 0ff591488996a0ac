package spsom

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"keytempo/eval"
	"keytempo/model/som"
)

// A dataset is what the experiments take from a corpus.
type dataset struct {
	names      []string  // of the typists
	modalities [2]string // substitutes for the paper's timing and sound
	lengths    [2]int
	// examples holds every typist's first sample, then every typist's second, and so on,
	// so that incremental learning cycles through the typists.
	examples []som.Example
}

// newDataset selects the first sampleCount records of the first typistCount typists who
// have that many.
func newDataset(records []eval.Record) (*dataset, error) {
	d := &dataset{modalities: [2]string{"timing", "level"}}
	chosen := eval.SelectCommonPhrase(records, sampleCount, (*eval.Record).HasLevels)
	found, withLevels := len(chosen), len(chosen) >= typistCount
	if !withLevels {
		d.modalities = [2]string{"holds", "gaps"}
		chosen = eval.SelectCommonPhrase(records, sampleCount, (*eval.Record).HasReleases)
	}
	if len(chosen) < typistCount {
		return nil, fmt.Errorf("it needs %d typists who each typed one phrase %d times, with levels or releases; the file has %d",
			typistCount, sampleCount, max(found, len(chosen)))
	}
	chosen = chosen[:typistCount]
	for t, typed := range chosen {
		chosen[t], d.names = typed[:sampleCount], append(d.names, typed[0].Typist)
	}
	withHolds := eval.CheckAll(chosen, (*eval.Record).HasReleases)
	for i := range sampleCount {
		for t, typed := range chosen {
			first, second := extractTimings(&typed[i], withHolds)
			if withLevels {
				first, second = slices.Concat(first, second), typed[i].Level
			}
			d.lengths = [2]int{len(first), len(second)}
			d.examples = append(d.examples, som.Example{Features: slices.Concat(first, second), Category: t})
		}
	}
	return d, nil
}

// extractTimings omits Enter, as the paper does.
func extractTimings(r *eval.Record, withHolds bool) (holds, gaps []float64) {
	for i, down := range r.Down {
		if withHolds {
			holds = append(holds, r.Up[i].Minus(down))
		}
		if i > 0 {
			gaps = append(gaps, down.Minus(r.Down[i-1]))
		}
	}
	return holds, gaps
}

// sliceModality returns one modality of a vector.
func (d *dataset) sliceModality(x []float64, modality int) []float64 {
	if modality == 0 {
		return x[:d.lengths[0]]
	}
	return x[d.lengths[0]:]
}

// A view is the training and test examples, restricted to some modalities.
type view struct {
	shape          som.Shape
	training, test []som.Example
}

// buildView divides each modality by its spread in the training examples. No Pareto set
// depends on that, but the map's initialisation and the meaning of a weight do.
func (d *dataset) buildView(modalities []int, training, test []som.Example) view {
	v := view{shape: som.Shape{Side: side, Categories: typistCount}}
	var scales []float64
	for _, m := range modalities {
		v.shape.Modalities, scales = append(v.shape.Modalities, d.lengths[m]), append(scales, 1/d.computeSpread(training, m))
	}
	project := func(examples []som.Example) []som.Example {
		projected := make([]som.Example, len(examples))
		for i, e := range examples {
			projected[i].Category = e.Category
			for j, m := range modalities {
				scaled := floats.ScaleTo(make([]float64, d.lengths[m]), scales[j], d.sliceModality(e.Features, m))
				projected[i].Features = append(projected[i].Features, scaled...)
			}
		}
		return projected
	}
	v.training, v.test = project(training), project(test)
	return v
}

// computeSpread returns the square root of a modality's total variance, or 1 if that is
// zero.
func (d *dataset) computeSpread(examples []som.Example, modality int) float64 {
	total, column := 0.0, make([]float64, len(examples))
	for feature := range d.lengths[modality] {
		for i, e := range examples {
			column[i] = d.sliceModality(e.Features, modality)[feature]
		}
		total += stat.Variance(column, nil)
	}
	if total > 0 {
		return math.Sqrt(total)
	}
	return 1
}
