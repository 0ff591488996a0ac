package waveform

import (
	"math"
	"time"
)

// NewClick returns a key press: an exponentially decaying noise burst that peaks at level dB.
func NewClick(level float64) Signal {
	const decay = 0.008 * SampleRate
	s := NewWhiteNoise(60*time.Millisecond, 0)
	for i := range s {
		s[i] *= math.Exp(-float64(i) / decay)
	}
	return s.normalizePeak(level)
}

// NewSpeech returns voiced syllables of random duration and stress, with pauses.
func NewSpeech(duration time.Duration, level float64, seed uint64) Signal {
	random := newRandom(seed)
	drawUniform := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	s := make(Signal, toSampleIndex(duration))
	for at := 0.0; at < duration.Seconds(); {
		syllable := make(Signal, int(drawUniform(0.12, 0.32)*SampleRate))
		pitch, first, second, stress := drawUniform(95, 220), drawUniform(300, 800), drawUniform(900, 2300), drawUniform(0.4, 1)
		for i := range syllable {
			// Each glottal pulse excites two formants.
			t := math.Mod(float64(i)/SampleRate, 1/pitch)
			ring := (math.Sin(2*math.Pi*first*t) + 0.4*math.Sin(2*math.Pi*second*t)) * math.Exp(-300*t)
			syllable[i] = stress * ring * math.Sqrt(math.Sin(math.Pi*float64(i)/float64(len(syllable))))
		}
		s.Mix(time.Duration(at*float64(time.Second)), syllable)
		at += syllable.Duration().Seconds() + 0.25*math.Pow(random.Float64(), 3)
	}
	return s.normalizePeak(level)
}

// NewMusic returns decaying chords, with a drum hit on every second one.
func NewMusic(duration time.Duration, level float64, seed uint64) Signal {
	random := newRandom(seed)
	s := make(Signal, toSampleIndex(duration))
	beat := time.Duration(200+random.IntN(150)) * time.Millisecond
	for n := range int(duration/beat) + 1 {
		chord := make(Signal, toSampleIndex(2*beat))
		root := 110 * math.Exp2(float64(random.IntN(24))/12)
		for i := range chord {
			t := float64(i) / SampleRate
			for _, ratio := range []float64{1, 1.26, 1.5} {
				chord[i] += math.Sin(2*math.Pi*root*ratio*t) * math.Exp(-5*t) / 3
			}
		}
		if n%2 == 0 {
			chord.Mix(0, NewClick(0))
		}
		s.Mix(time.Duration(n)*beat, chord)
	}
	return s.normalizePeak(level)
}
