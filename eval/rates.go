package eval

import (
	"math"
	"slices"
)

// Scores are one detector's. A higher score means more likely genuine.
type Scores struct{ Genuine, Impostor []float64 }

// Add pools other's scores with s's.
func (s *Scores) Add(other Scores) {
	s.Genuine, s.Impostor = append(s.Genuine, other.Genuine...), append(s.Impostor, other.Impostor...)
}

// ErrorRates are the false non-match and false match rates when scores below Threshold
// are rejected.
type ErrorRates struct{ Threshold, FNMR, FMR float64 }

// A Curve is the error rates in order of rising threshold, from an FNMR of 0 to 1.
type Curve []ErrorRates

// ComputeCurve requires at least one genuine and one impostor score.
func (s Scores) ComputeCurve() Curve {
	genuine, impostor := slices.Sorted(slices.Values(s.Genuine)), slices.Sorted(slices.Values(s.Impostor))
	thresholds := slices.Concat(genuine, impostor, []float64{math.Inf(1)})
	slices.Sort(thresholds)
	computeFractionBelow := func(scores []float64, threshold float64) float64 {
		below, _ := slices.BinarySearch(scores, threshold)
		return float64(below) / float64(len(scores))
	}
	var curve Curve
	for _, t := range slices.Compact(thresholds) {
		curve = append(curve, ErrorRates{t, computeFractionBelow(genuine, t), 1 - computeFractionBelow(impostor, t)})
	}
	return curve
}

// ComputeEER returns the equal error rate, interpolated between the nearest thresholds.
func (c Curve) ComputeEER() float64 {
	i := slices.IndexFunc(c, func(e ErrorRates) bool { return e.FNMR >= e.FMR })
	before, after := c[i-1], c[i]
	gapBefore, gapAfter := before.FMR-before.FNMR, after.FNMR-after.FMR
	return before.FNMR + (after.FNMR-before.FNMR)*gapBefore/(gapBefore+gapAfter)
}

// FindByFMR returns the rates at the lowest threshold whose FMR is at most maxFMR.
func (c Curve) FindByFMR(maxFMR float64) ErrorRates {
	return c[slices.IndexFunc(c, func(e ErrorRates) bool { return e.FMR <= maxFMR })]
}

// FindByThreshold returns the rates at threshold.
func (c Curve) FindByThreshold(threshold float64) ErrorRates {
	return c[slices.IndexFunc(c, func(e ErrorRates) bool { return e.Threshold >= threshold })]
}
