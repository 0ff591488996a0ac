// Package axis positions the ticks of a chart's axis. It draws nothing, so a
// program can use it without linking a plotting library.
package axis

import "math"

const maxIntervalCount = 8

// ComputeTicks returns the multiples of one step from low to high. The step is
// minStep, a power of ten, times 1, 2 or 5 and a further power of ten.
func ComputeTicks(low, high, minStep float64) (ticks []float64) {
	step := minStep
	for i := 0; (high-low)/step > maxIntervalCount; i++ {
		step *= [...]float64{2, 2.5, 2}[i%3]
	}
	first := math.Ceil(low / step)
	for i := range maxIntervalCount + 1 {
		if tick := (first + float64(i)) * step; tick <= high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
