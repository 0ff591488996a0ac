package eval

import (
	"math"
	"slices"
)

// AverageCurves averages curves whose thresholds are not comparable. Each point is the
// mean of the curves' intersections with one ray from the origin, so the result's equal
// error rate is the mean of theirs. Its thresholds are NaN.
func AverageCurves(curves []Curve) Curve {
	const rayCount = 80 // on each side of the diagonal, from a ratio of 1 to one of 3000
	var mean Curve
	for ray := -rayCount; ray <= rayCount; ray++ {
		ratio, point := math.Exp(float64(ray)/10), ErrorRates{Threshold: math.NaN()}
		for _, c := range curves {
			fnmr := c.computeFNMRAtRatio(ratio) / float64(len(curves))
			point.FNMR, point.FMR = point.FNMR+fnmr, point.FMR+fnmr/ratio
		}
		mean = append(mean, point)
	}
	return mean
}

// computeFNMRAtRatio returns the FNMR at the point where it equals ratio times the FMR.
func (c Curve) computeFNMRAtRatio(ratio float64) float64 {
	scaled := slices.Clone(c)
	for i := range scaled {
		scaled[i].FMR *= ratio
	}
	return scaled.ComputeEER()
}
