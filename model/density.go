package model

import "math"

// A density models the features of one kind, for one typist or a population. Each
// feature is a Student-t around its centre, and all share a tempo offset that is drawn
// once per sample.
type density struct {
	centre []float64 // NaN for a feature that is missing from every learned sample
	spread []float64
	tempo  float64 // standard deviation of the tempo offset
	df     float64
}

// estimateTempo returns x's tempo offset in standard deviations, and its precision.
//
//go:norace
func (d *density) estimateTempo(x []float64) (tempo, precision float64) {
	const roundCount = 3
	for range roundCount {
		numerator := 0.0
		precision = 1
		for i, v := range x {
			if r := v - d.centre[i]; !math.IsNaN(r) {
				inverse := 1 / d.spread[i]
				z, slope := r*inverse, d.tempo*inverse
				w := (d.df + 1) / (d.df + (z-tempo*slope)*(z-tempo*slope)) * slope
				numerator += w * z
				precision += w * slope
			}
		}
		tempo = numerator / precision
	}
	return tempo, precision
}

// computeLogLikelihood sums over the features present in x, up to a constant for each.
// The tempo is integrated out by Laplace's method.
func (d *density) computeLogLikelihood(x []float64) float64 {
	tempo, precision := d.estimateTempo(x)
	sum := -(tempo*tempo + math.Log(precision)) / 2
	for i, v := range x {
		if z := (v - d.centre[i] - tempo*d.tempo) / d.spread[i]; !math.IsNaN(z) {
			sum -= math.Log(d.spread[i]) + (d.df+1)/2*math.Log(1+z*z/d.df)
		}
	}
	return sum
}
