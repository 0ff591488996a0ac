package model

import (
	"math"
	"time"
)

// A featureKind is one measurement per key. A feature vector holds every key's hold,
// then every gap, and so on. NaN marks a missing feature.
type featureKind int

const (
	hold     featureKind = iota
	gap                  // press to next press
	flight               // release to next press; negative when keys overlap
	release              // release to next release
	loudness             // relative to the sample's mean level
	kindCount

	timingKindCount = loudness // the timing kinds come first
)

// slice returns the part of vector that holds features of kind k.
//
//go:norace
func (k featureKind) slice(vector []float64) []float64 {
	keyCount := len(vector) / int(kindCount)
	return vector[int(k)*keyCount : int(k+1)*keyCount]
}

// These offsets, in milliseconds, keep a coarse clock's error from dominating short
// times.
const holdOffset, gapOffset = 40, 50

// transform maps a time to a scale on which its spread is about the same for fast and
// slow typists. Stored map weights are on this scale.
func (k featureKind) transform(millis float64) float64 {
	switch k {
	case hold:
		return math.Log(millis + holdOffset)
	case gap:
		return math.Log(millis + gapOffset)
	default:
		return computeAsinh(millis / 120)
	}
}

// computeAsinh is math.Asinh, at half its cost.
//
//go:norace
func computeAsinh(x float64) float64 { return math.Log(x + math.Sqrt(x*x+1)) }

// transformTable caches transform for whole ticks from -256 to 768 ms. Restore
// transforms every stored time, and most are in this range.
var transformTable = func() (table [flight + 1][4096]float64) {
	for k := range table {
		for i := range table[k] {
			table[k][i] = featureKind(k).transform(float64(i+firstTableTick) / ticksPerMilli)
		}
	}
	return table
}()

const firstTableTick, ticksPerMilli = -1024, float64(time.Millisecond / tick)

// transformCached equals transform, but uses transformTable for a whole number of ticks.
//
//go:norace
func (k featureKind) transformCached(millis float64) float64 {
	table, index := &transformTable[min(k, flight)], millis*ticksPerMilli-firstTableTick
	if i := int(index); float64(i) == index && 0 <= i && i < len(table) {
		return table[i]
	}
	return k.transform(millis)
}

// extractFeatures fills vector and returns the sample's mean level.
func (s Sample) extractFeatures(vector []float64) float64 {
	nextHold := math.NaN() // a login cannot wait for Enter's release
	holds, gaps, flights, releases := hold.slice(vector), gap.slice(vector), flight.slice(vector), release.slice(vector)
	for i := len(s.Holds) - 1; i >= 0; i-- {
		h, g := toMilliseconds(s.Holds[i]), toMilliseconds(s.Gaps[i])
		holds[i], gaps[i], flights[i], releases[i] = hold.transformCached(h), gap.transformCached(g), flight.transformCached(g-h), release.transformCached(g-h+nextHold)
		nextHold = h
	}
	return s.extractLevelPattern(loudness.slice(vector))
}

//go:norace
func toMilliseconds(t time.Duration) float64 {
	if t < 0 {
		return math.NaN()
	}
	return float64(min(t, maxTicks*tick)) / float64(time.Millisecond)
}

func computeMeanIgnoringNaN(values []float64) float64 {
	var sum, count float64
	for _, v := range values {
		if !math.IsNaN(v) {
			sum += v
			count++
		}
	}
	return sum / count
}
