package audio

import (
	"encoding/binary"
	"math"
	"time"
)

const (
	sampleSize = 4 // little-endian float32

	// A wave is clipped when this many of a frame's samples lie at the ceiling.
	// One or two only touch it, and lose little of their peak.
	clippedSamples = 3
	ceilingWidth   = 0.001

	// Cheap microphones sit off zero. This many seconds' mean is taken away.
	biasTime = 0.05
)

// A meter reduces interleaved samples to the peak of each frame, over all
// channels. It keeps no sound.
type meter struct {
	rate int
	bias []float64 // for each channel

	channel   int     // of the next sample
	phase     int     // how far into the frame, where rate is its end
	loudest   float64 // in the frame so far
	atCeiling int
}

func newMeter(rate, channels int) *meter {
	return &meter{rate: rate, bias: make([]float64, channels)}
}

// measure appends the peaks of the frames that data completes, as they would be
// with the volume at 100%. gain is what the volume setting multiplies by.
func (m *meter) measure(peaks, data []byte, gain float64) []byte {
	follow := 1 / (biasTime * float64(m.rate))
	for ; len(data) >= sampleSize; data = data[sampleSize:] {
		sample := float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		size := math.Abs(sample)
		// A volume that is applied in software lowers the converter's ceiling with it.
		if !(size < 1-ceilingWidth) || gain < 1 && math.Abs(size-gain) < gain*ceilingWidth {
			m.atCeiling++
		}
		if size <= 1 { // not NaN
			m.bias[m.channel] += follow * (sample - m.bias[m.channel])
			m.loudest = max(m.loudest, math.Abs(sample-m.bias[m.channel]))
		} else {
			m.loudest = max(m.loudest, 1)
		}
		if m.channel++; m.channel < len(m.bias) {
			continue
		}
		m.channel = 0
		if m.phase += framesPerSecond; m.phase >= m.rate {
			m.phase -= m.rate
			peaks = append(peaks, byte(m.endFrame(gain)))
		}
	}
	return peaks
}

func (m *meter) endFrame(gain float64) peak {
	p := peakOf(m.loudest / gain)
	// A wave that goes well past the lowered ceiling only passed through it.
	if m.atCeiling >= clippedSamples && (m.loudest > 0.9 || m.loudest < 1.1*gain) {
		p = clipped
	}
	m.loudest, m.atCeiling = 0, 0
	return p
}

// pending is how much sound has come since the last whole frame.
func (m *meter) pending() time.Duration {
	return frameLength * time.Duration(m.phase) / time.Duration(m.rate)
}
