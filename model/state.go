package model

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"keytempo/model/som"
)

// A State is a profile's persistent content. It reveals the password's length
// and rhythm, so it must be encrypted at rest and wiped after use.
type State struct {
	KeyCount    int
	SampleCount int // learned in total, including those no longer retained

	// Samples are stored as measured, oldest first, so that any later detector
	// can be rebuilt from them.
	Samples []Sample
	// Fingerprints hold the first holds and gaps of accepted samples, oldest first.
	Fingerprints []Sample
	// MapWeights are mapFormat and then the SP-SOM's weights. They are optional: Restore
	// can retrain the map.
	MapWeights []float64
}

// Format prints nothing of the state.
func (State) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[profile state]") }

// Wipe erases the state. It accepts nil.
func (s *State) Wipe() {
	if s == nil {
		return
	}
	wipeSamples(s.Samples)
	wipeSamples(s.Fingerprints)
	clear(s.MapWeights)
	*s = State{}
}

// Export returns the profile's state. The two share no memory.
func (p *Profile) Export() State {
	state := State{
		KeyCount:     p.keyCount,
		SampleCount:  p.sampleCount,
		Samples:      quantizeSamples(p.samples, p.keyCount),
		Fingerprints: make([]Sample, len(p.fingerprints)),
	}
	for i := range p.fingerprints {
		state.Fingerprints[i] = p.fingerprints[i].toSample(p.keyCount)
	}
	if p.recallMap != nil {
		state.MapWeights = slices.Concat([]float64{mapFormat}, p.recallMap.Weights())
	}
	return state
}

// Restore builds a profile that shares no memory with state. It keeps the newest
// samples and fingerprints if there are more than a profile retains, and retrains
// the map if state.MapWeights has another format or shape.
func Restore(state State) (*Profile, error) {
	p, err := NewProfile(state.KeyCount)
	if err == nil {
		err = p.validateState(state)
	}
	if err != nil {
		return nil, fmt.Errorf("restore profile: %w", err)
	}
	p.sampleCount = state.SampleCount
	fingerprints := selectNewest(state.Fingerprints, maxFingerprints)
	p.fingerprints = make([]replayFingerprint, len(fingerprints), maxFingerprints)
	for i, s := range fingerprints {
		p.fingerprints[i] = s.computeFingerprint()
	}
	p.setSamples(selectNewest(state.Samples, maxSamples))
	if len(p.samples) < MinSamplesToScore {
		return p, nil
	}
	if p.recallMap = som.New(p.computeMapShape()); len(state.MapWeights) == 1+len(p.recallMap.Weights()) && state.MapWeights[0] == mapFormat {
		copy(p.recallMap.Weights(), state.MapWeights[1:])
	} else if p.recallMap, err = p.trainMap(); err != nil {
		p.Wipe()
		return nil, fmt.Errorf("restore profile: %w", err)
	}
	return p, nil
}

func (p *Profile) validateState(state State) error {
	if state.SampleCount < len(state.Samples) {
		return fmt.Errorf("SampleCount is %d, expected at least the %d samples given", state.SampleCount, len(state.Samples))
	}
	for i, s := range state.Samples {
		if !p.hasKeyCountOf(s) {
			return fmt.Errorf("sample %d does not have KeyCount entries", i)
		}
	}
	for i, s := range state.Fingerprints {
		if len(s.Holds) != len(s.Gaps) {
			return fmt.Errorf("fingerprint %d has unequal numbers of holds and gaps", i)
		}
	}
	for i, weight := range state.MapWeights {
		if math.IsNaN(weight) || math.IsInf(weight, 0) {
			return fmt.Errorf("map weight %d is not finite", i)
		}
	}
	return nil
}

func selectNewest(samples []Sample, count int) []Sample { return samples[max(len(samples)-count, 0):] }

// setSamples copies samples into an empty profile and fits the centres to them.
func (p *Profile) setSamples(samples []Sample) {
	if len(samples) == 0 {
		return
	}
	p.samples = quantizeSamples(samples, p.keyCount)
	p.history, p.meanLevels = make([][]float64, len(samples), maxSamples), make([]float64, len(samples), maxSamples)
	vectors := make([]float64, len(samples)*p.keyCount*int(kindCount))
	for i, s := range p.samples {
		p.history[i] = splitOff(&vectors, p.keyCount*int(kindCount))
		p.meanLevels[i] = s.extractFeatures(p.history[i])
	}
	p.refit()
}

// quantizeSamples returns copies of samples, each of keyCount keys, in whole ticks
// and level steps. A profile then scores the same before and after it is stored.
func quantizeSamples(samples []Sample, keyCount int) []Sample {
	copies := make([]Sample, len(samples))
	times, levels := make([]time.Duration, 2*keyCount*len(samples)), make([]float64, keyCount*len(samples))
	for i, s := range samples {
		c := Sample{splitOff(&times, keyCount), splitOff(&times, keyCount), splitOff(&levels, keyCount), s.Source}
		for key := range keyCount {
			c.Holds[key], c.Gaps[key], c.Levels[key] = fromTicks(toTicks(s.Holds[key])), fromTicks(toTicks(s.Gaps[key])), math.NaN()
		}
		for key, level := range s.Levels {
			c.Levels[key] = fromSteps(toSteps(level))
		}
		copies[i] = c
	}
	return copies
}

// splitOff removes the first count elements from buffer and returns them. One
// allocation for all samples keeps Restore, which runs at every login, fast.
func splitOff[T float64 | time.Duration](buffer *[]T, count int) []T {
	head := (*buffer)[:count:count]
	*buffer = (*buffer)[count:]
	return head
}

// Wipe erases the profile's samples, fingerprints and everything derived from
// them. The profile then scores and learns nothing. It accepts nil.
func (p *Profile) Wipe() {
	if p == nil {
		return
	}
	wipeSamples(p.samples)
	for _, vector := range p.history {
		clear(vector)
	}
	clear(p.meanLevels)
	clear(p.fingerprints)
	p.wipeFits()
	p.recallMap.Wipe()
	*p = Profile{}
}

func (p *Profile) wipeFits() {
	for k := range kindCount {
		p.fits[k].wipe()
	}
	p.audio.wipe()
}

func wipeSamples(samples []Sample) {
	for i := range samples {
		samples[i].Wipe()
	}
}
