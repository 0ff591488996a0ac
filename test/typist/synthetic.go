package typist

import (
	"math"
	"math/rand/v2"

	"keytempo/eval"
)

// A Synthetic is a synthetic typist of one password: a median hold and gap for each key, with
// log-normal noise. It is no evidence of the detector's accuracy on people.
type Synthetic struct {
	random      *rand.Rand
	holds, gaps []float64 // milliseconds
}

// NewSynthetic returns a typist that is deterministic for seed and keyCount.
func NewSynthetic(seed uint64, keyCount int) *Synthetic {
	s := &Synthetic{random: rand.New(rand.NewPCG(seed, uint64(keyCount)))}
	hold, gap := s.applyNoise(90, 0.25), s.applyNoise(190, 0.3)
	for range keyCount {
		s.holds, s.gaps = append(s.holds, s.applyNoise(hold, 0.2)), append(s.gaps, s.applyNoise(gap, 0.4))
	}
	return s
}

func (s *Synthetic) applyNoise(value, spread float64) float64 {
	return value * math.Exp(spread*s.random.NormFloat64())
}

// NextSample returns the typist's next sample.
func (s *Synthetic) NextSample() eval.KeyTimes {
	var t eval.KeyTimes
	at := 0.0
	for i := range s.holds {
		t.Down = append(t.Down, eval.Millis(at))
		t.Up = append(t.Up, eval.Millis(at+s.applyNoise(s.holds[i], 0.1)))
		at += s.applyNoise(s.gaps[i], 0.14)
	}
	t.Enter = new(eval.Millis(at))
	return t
}

// InterpolateSamples interpolates linearly between a (fraction 0) and b (fraction 1).
func InterpolateSamples(a, b eval.KeyTimes, fraction float64) eval.KeyTimes {
	interpolate := func(x, y eval.Millis) eval.Millis { return x + eval.Millis(fraction)*(y-x) }
	t := eval.KeyTimes{Enter: new(interpolate(*a.Enter, *b.Enter))}
	for i := range a.Down {
		t.Down, t.Up = append(t.Down, interpolate(a.Down[i], b.Down[i])), append(t.Up, interpolate(a.Up[i], b.Up[i]))
	}
	return t
}
