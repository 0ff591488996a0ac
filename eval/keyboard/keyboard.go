// Package keyboard simulates what keyboards, remappers and clocks do to key times. An
// impostor types on the owner's keyboard, so an effect applies to the samples of both.
package keyboard

import (
	"math"
	"math/rand/v2"
	"time"

	"keytempo/model"
)

// Events are one sample's instants in milliseconds. Presses ends with Enter's. NaN marks
// a missing release, or a missing press of Enter.
type Events struct{ Presses, Releases []float64 }

// An Effect modifies events. It need not keep them in order.
type Effect func(e Events, random *rand.Rand)

// Apply returns a copy of s after each of effects. Only the last gap of s may be missing.
func Apply(s model.Sample, random *rand.Rand, effects ...Effect) model.Sample {
	keyCount := len(s.Holds)
	e := Events{make([]float64, keyCount+1), make([]float64, keyCount)}
	for key := range keyCount {
		e.Presses[key+1], e.Releases[key] = e.Presses[key]+toMillis(s.Gaps[key]), e.Presses[key]+toMillis(s.Holds[key])
	}
	for _, effect := range effects {
		effect(e, random)
		for key := range keyCount { // a keyboard reports presses in order, and each before its release
			e.Presses[key+1], e.Releases[key] = max(e.Presses[key+1], e.Presses[key]), max(e.Releases[key], e.Presses[key])
		}
	}
	s.Holds, s.Gaps = make([]time.Duration, keyCount), make([]time.Duration, keyCount)
	for key := range keyCount {
		s.Holds[key], s.Gaps[key] = fromMillis(e.Releases[key]-e.Presses[key]), fromMillis(e.Presses[key+1]-e.Presses[key])
	}
	return s
}

func toMillis(t time.Duration) float64 {
	if t == model.Missing {
		return math.NaN()
	}
	return float64(t) / float64(time.Millisecond)
}

func fromMillis(millis float64) time.Duration {
	if math.IsNaN(millis) {
		return model.Missing
	}
	return time.Duration(math.Round(millis * float64(time.Millisecond)))
}

func (e Events) mapInstants(transform func(float64) float64) {
	for _, instants := range [][]float64{e.Presses, e.Releases} {
		for i, instant := range instants {
			instants[i] = transform(instant)
		}
	}
}

// firmwareNoise is the range, in milliseconds, of a time that firmware fixes.
const firmwareNoise = 0.3

// NewTapHold reports each selected key when it is released, as a press of holdMillis.
func NewTapHold(isSelected func(key int) bool, holdMillis float64) Effect {
	return func(e Events, random *rand.Rand) {
		for key, release := range e.Releases {
			if isSelected(key) && !math.IsNaN(release) {
				e.Presses[key], e.Releases[key] = release, release+holdMillis+firmwareNoise*random.Float64()
			}
		}
	}
}

// NewFixedHold releases each selected key holdMillis after its press.
func NewFixedHold(isSelected func(key int) bool, holdMillis float64) Effect {
	return func(e Events, random *rand.Rand) {
		for key := range e.Releases {
			if isSelected(key) {
				e.Releases[key] = e.Presses[key] + holdMillis + firmwareNoise*random.Float64()
			}
		}
	}
}

// SelectAll selects every key.
func SelectAll(int) bool { return true }

// NewDebounce delays each release by delayMillis, and until minHoldMillis after its press.
func NewDebounce(delayMillis, minHoldMillis float64) Effect {
	return func(e Events, _ *rand.Rand) {
		for key, release := range e.Releases {
			e.Releases[key] = max(release+delayMillis, e.Presses[key]+minHoldMillis)
		}
	}
}

// NewJitter delays each event by a uniform time of up to maxMillis.
func NewJitter(maxMillis float64) Effect {
	return func(e Events, random *rand.Rand) {
		e.mapInstants(func(t float64) float64 { return t + maxMillis*random.Float64() })
	}
}

// NewStalls delays each event, with the given probability, by an exponential time.
func NewStalls(probability, meanMillis float64) Effect {
	return func(e Events, random *rand.Rand) {
		e.mapInstants(func(t float64) float64 {
			if random.Float64() < probability {
				t += meanMillis * random.ExpFloat64()
			}
			return t
		})
	}
}

// NewBatching delivers events every periodMillis, at a random phase, each up to
// noiseMillis late. A coarse clock and slow polling have the same effect.
func NewBatching(periodMillis, noiseMillis float64) Effect {
	return func(e Events, random *rand.Rand) {
		phase := random.Float64()
		e.mapInstants(func(t float64) float64 {
			return math.Ceil(t/periodMillis+phase)*periodMillis + noiseMillis*random.Float64()
		})
	}
}

// PreventRollover releases each key no later than the next press.
func PreventRollover(e Events, _ *rand.Rand) {
	for key, release := range e.Releases {
		if next := e.Presses[key+1]; next < release {
			e.Releases[key] = next
		}
	}
}

// DropReleases removes every release.
func DropReleases(e Events, _ *rand.Rand) {
	for key := range e.Releases {
		e.Releases[key] = math.NaN()
	}
}

// A Keyboard is a named effect.
type Keyboard struct {
	Name   string
	Effect Effect
}

// Keyboards are the synthetic keyboards that accuracy is reported on.
var Keyboards = []Keyboard{
	{"every fifth key is tap-hold", NewTapHold(func(key int) bool { return key%5 == 2 }, 1)},
	{"jitter of up to 100 ms", NewJitter(100)},
	{"every hold fixed at 40 ms", NewFixedHold(SelectAll, 40)},
	{"events batched every 50 ms", NewBatching(50, 1)},
}
