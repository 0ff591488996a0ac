package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"keytempo/eval/keyboard"
	"keytempo/eval/protocol"
	"keytempo/model"
)

// A sampler draws the random choices of one episode.
type sampler struct{ *rand.Rand }

func (r sampler) drawChance(probability float64) bool { return r.Float64() < probability }

func (r sampler) drawLogUniform(low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

func drawElement[T any](r sampler, elements []T) T { return elements[r.IntN(len(elements))] }

// A transform returns a modified copy of a sample.
type transform func(model.Sample) model.Sample

// drawAugmentation returns a transform that makes a phrase of keyCount keys into another
// password on another keyboard. It applies to the owner and the impostors alike.
func (r sampler) drawAugmentation(keyCount int) transform {
	first, count := 0, keyCount
	if r.drawChance(0.4) {
		count = model.MinKeys + r.IntN(keyCount-model.MinKeys+1)
		first = r.IntN(keyCount - count + 1)
	}
	dropEnter, scale := r.drawChance(0.25), r.drawScaling(count, r.Float64())
	var effects []keyboard.Effect
	for r.drawChance([]float64{0.4, 0.15, 0}[len(effects)]) {
		effects = append(effects, r.drawKeyboardEffect(count))
	}
	return func(s model.Sample) model.Sample {
		s = scale(model.Sample{Holds: s.Holds[first:][:count], Gaps: s.Gaps[first:][:count]})
		if dropEnter {
			s.Gaps[count-1] = model.Missing
		}
		return keyboard.Apply(s, r.Rand, effects...)
	}
}

// drawScaling returns a transform that changes the overall tempo and each key's times.
// A strength of 1 is about the difference between two passwords.
func (r sampler) drawScaling(keyCount int, strength float64) transform {
	drawFactors := func(tempoSpread, keySpread float64) func(int) float64 {
		factors, tempo := make([]float64, keyCount), tempoSpread*r.NormFloat64()
		for key := range factors {
			factors[key] = math.Exp(strength * (tempo + keySpread*r.NormFloat64()))
		}
		return func(key int) float64 { return factors[key] }
	}
	getHoldFactor, getGapFactor := drawFactors(0.2, 0.1), drawFactors(0.25, 0.25)
	return func(s model.Sample) model.Sample { return protocol.ScaleTimes(s, getHoldFactor, getGapFactor) }
}

func (r sampler) drawKeyboardEffect(keyCount int) keyboard.Effect {
	selected, share := make([]bool, keyCount), r.drawLogUniform(0.1, 1)
	for key := range selected {
		selected[key] = r.drawChance(share)
	}
	isSelected := func(key int) bool { return selected[key] }
	switch choice := r.IntN(100); {
	case choice < 24:
		return keyboard.NewTapHold(isSelected, drawElement(r, []float64{0, 1, 1, r.drawLogUniform(1, 80)}))
	case choice < 42:
		return keyboard.NewJitter(r.drawLogUniform(15, 250))
	case choice < 47:
		return keyboard.NewStalls(share, r.drawLogUniform(10, 100))
	case choice < 55:
		return keyboard.NewBatching(drawElement(r, []float64{8, 10, 15.6, 16}), 0)
	case choice < 70:
		return keyboard.NewBatching(r.drawLogUniform(20, 200), drawElement(r, []float64{0, 1, 3}))
	case choice < 82:
		return keyboard.NewFixedHold(keyboard.SelectAll, drawElement(r, []float64{r.drawLogUniform(0.5, 30), 30 + 120*r.Float64()}))
	case choice < 85:
		return keyboard.NewFixedHold(isSelected, r.drawLogUniform(5, 150))
	case choice < 90:
		return keyboard.NewDebounce(40*r.Float64(), 130*r.Float64())
	case choice < 93:
		return keyboard.PreventRollover
	}
	return keyboard.DropReleases
}

// omitTimings returns s without a few random times, as after corrected typos.
func (r sampler) omitTimings(s model.Sample) model.Sample {
	s = protocol.ReplaceGaps(s, int(r.drawLogUniform(1, 1+0.4*float64(len(s.Gaps)))), model.Missing, r.Rand)
	if r.drawChance(0.3) {
		s.Holds = slices.Clone(s.Holds)
		for range 1 + r.IntN(1+len(s.Holds)/4) {
			s.Holds[r.IntN(len(s.Holds))] = model.Missing
		}
	}
	return s
}
