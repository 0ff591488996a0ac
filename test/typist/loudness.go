package typist

import (
	"math/rand/v2"
	"time"

	"keytempo/test/waveform"
)

// A Loudness is a synthetic typist's level for each key of one password. Its audio is no evidence
// of the detector's accuracy on people.
type Loudness struct {
	random *rand.Rand
	levels []float64 // dB
}

// NewLoudness returns levels that are deterministic for seed and keyCount. level is their mean, in
// dB.
func NewLoudness(seed uint64, keyCount int, level float64) *Loudness {
	l := &Loudness{random: rand.New(rand.NewPCG(seed, uint64(keyCount)))}
	for range keyCount {
		l.levels = append(l.levels, level+2.5*l.random.NormFloat64())
	}
	return l
}

// SynthesizeAudio returns low background noise with a click for each text key of script, from the
// script's start until 400 ms after its end.
func (l *Loudness) SynthesizeAudio(script Script) waveform.Signal {
	const noiseLevel, offset, afterMargin = -66, 15 * time.Millisecond, 400 * time.Millisecond
	signal := waveform.NewWhiteNoise(script.Duration()+afterMargin, noiseLevel)
	pressCount := 0
	for _, event := range script {
		if event.Down && event.Key.IsText() {
			signal.Mix(event.Offset+offset, waveform.NewClick(l.levels[pressCount%len(l.levels)]+l.random.NormFloat64()))
			pressCount++
		}
	}
	return signal
}
