// Package model extracts features from a typed password, and scores and learns them in a
// profile. Thresholds belong to package policy and byte formats to package store. It
// does no I/O, reads no clock, never receives key codes, and is deterministic.
//
// The inner loops here and in the sub-packages are marked go:norace, because race
// instrumentation makes them several times slower. Their callers write the same
// object's scratch space and stay instrumented, so concurrent use is still reported.
package model

import (
	"fmt"
	"io"
	"math"
	"time"
)

const (
	// MinKeys is the fewest keys that give a usable rhythm.
	MinKeys = 4
	// MaxKeys bounds a profile's size. It is several times a long passphrase.
	MaxKeys = 128

	// Missing marks a time that was not measured.
	Missing time.Duration = -1

	// Times are quantized to ticks, which are shorter than any keyboard's polling
	// interval, and capped at a pause too long to carry rhythm. A tick count fits 16
	// bits.
	tick         = 250 * time.Microsecond
	maxTicks     = 64000
	missingTicks = math.MaxUint16

	// Levels are quantized to steps of decibels. A step count fits 8 bits.
	levelStep          = 0.5
	minLevel, maxLevel = -96, 31
)

// A Sample is one typed password. Its slices have one entry for each key.
type Sample struct {
	Holds []time.Duration // from a key's press to its release, or Missing
	Gaps  []time.Duration // from a key's press to the next, or Missing; the last runs to Enter

	Levels []float64 // loudness in decibels, or NaN; nil without sound
	Source uint32    // identifies the microphone
}

// Format prints nothing of the sample, since timings leak a password in part.
func (Sample) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[sample]") }

// Wipe erases the sample's measurements. It accepts nil.
func (s *Sample) Wipe() {
	if s == nil {
		return
	}
	clear(s.Holds)
	clear(s.Gaps)
	clear(s.Levels)
	*s = Sample{}
}

func toSteps(level float64) uint8 {
	if math.IsNaN(level) {
		return math.MaxUint8
	}
	return uint8(math.Round((min(max(level, minLevel), maxLevel) - minLevel) / levelStep))
}

func fromSteps(steps uint8) float64 {
	if steps == math.MaxUint8 {
		return math.NaN()
	}
	return minLevel + float64(steps)*levelStep
}

func toTicks(t time.Duration) uint16 {
	if t < 0 {
		return missingTicks
	}
	return uint16((min(t, maxTicks*tick) + tick/2) / tick)
}

func fromTicks(ticks uint16) time.Duration {
	if ticks > maxTicks {
		return Missing
	}
	return time.Duration(ticks) * tick
}
