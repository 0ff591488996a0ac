// Package waveform generates microphone signals for tests and the demo. All of them are synthetic,
// except those that ReadRecording loads from a file.
package waveform

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"
)

// SampleRate is in Hz.
const SampleRate = 44100

// A Signal is mono samples, with full scale at 1.
type Signal []float64

func toSampleIndex(t time.Duration) int { return int(t * SampleRate / time.Second) }

func toAmplitude(decibels float64) float64 { return math.Pow(10, decibels/20) }

func newRandom(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0))
}

// NewWhiteNoise returns white noise that peaks at the given level, in dB.
func NewWhiteNoise(duration time.Duration, level float64) Signal {
	random, peak := newRandom(1), toAmplitude(level)
	s := make(Signal, toSampleIndex(duration))
	for i := range s {
		s[i] = peak * (2*random.Float64() - 1)
	}
	return s
}

// Duration returns the signal's duration.
func (s Signal) Duration() time.Duration { return time.Duration(len(s)) * time.Second / SampleRate }

// Mix adds other to the signal, starting at offset at.
func (s Signal) Mix(at time.Duration, other Signal) {
	start := toSampleIndex(at)
	for i, sample := range other {
		if j := start + i; 0 <= j && j < len(s) {
			s[j] += sample
		}
	}
}

// Amplify applies a gain of decibels in place, and returns the signal.
func (s Signal) Amplify(decibels float64) Signal {
	gain := toAmplitude(decibels)
	for i := range s {
		s[i] *= gain
	}
	return s
}

// PeakLevel returns the peak level between the offsets from and to, in dB.
func (s Signal) PeakLevel(from, to time.Duration) float64 {
	peak := 0.0
	for _, sample := range s[max(toSampleIndex(from), 0):min(toSampleIndex(to), len(s))] {
		peak = max(peak, math.Abs(sample))
	}
	return 20 * math.Log10(peak)
}

func (s Signal) normalizePeak(level float64) Signal {
	return s.Amplify(level - s.PeakLevel(0, s.Duration()))
}

// EncodePCM returns 16-bit little-endian samples, clipped as a converter would.
func (s Signal) EncodePCM() []byte {
	pcm := make([]byte, 0, 2*len(s))
	for _, sample := range s {
		value := int16(max(math.MinInt16, min(math.Round(sample*(1<<15)), math.MaxInt16)))
		pcm = binary.LittleEndian.AppendUint16(pcm, uint16(value))
	}
	return pcm
}
