package model

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"keytempo/model/network"
	"keytempo/model/som"
)

// A ScoreResult is what a profile computes for one sample.
type ScoreResult struct {
	// Score is the log odds that the sample is genuine, given equal priors.
	Score float64
	// Valid is false if the sample gave no evidence. The other fields are then zero.
	Valid bool
	// Replayed is true if the sample copies a recorded fingerprint, whatever its score.
	Replayed bool
}

const (
	// MinSamplesToScore is how many samples a profile needs before CanScore is true.
	MinSamplesToScore = 5
	// maxSamples is how many it retains: an older sample has negligible weight.
	maxSamples = 100

	// maxMissingShare is how much of the learned timing features a sample may lack.
	maxMissingShare = 1.0 / 3
	// omissionPenalty, times the share that it lacks, is subtracted from its score. An
	// impostor chooses what to omit, which the network's random omissions do not model.
	omissionPenalty = 2
)

// A Profile models one person's typing of one password. It is not safe for concurrent
// use.
type Profile struct {
	network *network.Network // nil for the default

	keyCount     int
	samples      []Sample            // the most recent, oldest first
	sampleCount  int                 // including samples no longer retained
	fingerprints []replayFingerprint // of the latest accepted samples, learned or not
	recallMap    *som.Map            // nil until there are MinSamplesToScore

	// Derived from samples.
	history    [][]float64
	meanLevels []float64             // one per sample; NaN without audio
	fits       [kindCount]genuineFit // the loudness fit is empty unless HasAudioFeatures
	audio      audioModel

	workspace *workspace
}

// ErrKeyCount is returned for a password that is too short or too long for a profile.
var ErrKeyCount = fmt.Errorf("a password must take %d to %d keys", MinKeys, MaxKeys)

// NewProfile returns an empty profile for a password of keyCount keys.
func NewProfile(keyCount int) (*Profile, error) {
	if keyCount < MinKeys || keyCount > MaxKeys {
		return nil, ErrKeyCount
	}
	return &Profile{keyCount: keyCount, workspace: newWorkspace(keyCount)}, nil
}

// SetNetwork makes the profile score with n in place of the default network. What a
// profile learns does not depend on its network.
func (p *Profile) SetNetwork(n *network.Network) { p.network = n }

// Format prints nothing of the profile.
func (*Profile) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[profile]") }

// KeyCount returns the number of keys in the password.
func (p *Profile) KeyCount() int { return p.keyCount }

// SampleCount returns the number of samples learned so far.
func (p *Profile) SampleCount() int { return p.sampleCount }

// CanScore reports whether the profile has enough samples to compute a score.
func (p *Profile) CanScore() bool { return p.recallMap != nil }

func (p *Profile) hasKeyCountOf(s Sample) bool {
	return p.keyCount > 0 && len(s.Holds) == p.keyCount && len(s.Gaps) == p.keyCount && (len(s.Levels) == p.keyCount || s.Levels == nil)
}

// ScoreSample scores s without changing the profile. The result is not valid if CanScore
// is false, if s has another key count, or if s lacks over a third of the timing
// features that the profile has learned.
func (p *Profile) ScoreSample(s Sample) ScoreResult {
	w := p.workspace
	defer w.wipe()
	if !p.CanScore() || !p.fillInputs(&w.inputs, s) {
		return ScoreResult{}
	}
	n := p.network
	if n == nil {
		n = GetDefaultNetwork()
	}
	score := float64(n.Evaluate(&w.inputs, w.activations)) - omissionPenalty*w.missingShare + p.computeAudioLogOdds(s.Source)
	return ScoreResult{Score: score, Valid: true, Replayed: p.isReplay(s)}
}

// maskUnknownFeatures sets to NaN the timing features of x that the profile has never
// learned, and returns the share of the others that x lacks: NaN if there are none.
func (p *Profile) maskUnknownFeatures(x []float64) (missingShare float64) {
	known, present := 0, 0
	for k := range timingKindCount {
		features := k.slice(x)
		for i, centre := range p.fits[k].centre {
			if math.IsNaN(centre) {
				features[i] = math.NaN()
				continue
			}
			known++
			if !math.IsNaN(features[i]) {
				present++
			}
		}
	}
	return float64(known-present) / float64(known)
}

// Learn adds s as a genuine sample.
func (p *Profile) Learn(s Sample) error {
	if !p.hasKeyCountOf(s) {
		return errors.New("learn: the sample's key count differs from the profile's")
	}
	p.sampleCount++
	p.RecordReplayFingerprint(s)
	p.appendSample(s)
	p.refit()
	if len(p.samples) < MinSamplesToScore {
		return nil
	}
	// Incremental learning moves only the genuine units. Batch training also redraws the
	// cohort, which depends on the genuine pattern.
	if p.recallMap != nil && p.sampleCount > RetrainPeriod && p.sampleCount%RetrainPeriod != 0 && p.recallMap.FeatureCount() == p.computeMapShape().FeatureCount() {
		p.recallMap.Learn(p.history[len(p.history)-1][:p.recallMap.FeatureCount()], genuineCategory, mapLearningRate)
		return nil
	}
	trained, err := p.trainMap()
	if err != nil {
		return fmt.Errorf("learn: %w", err)
	}
	p.recallMap.Wipe()
	p.recallMap = trained
	return nil
}

func (p *Profile) appendSample(s Sample) {
	s = quantizeSamples([]Sample{s}, p.keyCount)[0]
	if len(p.samples) == maxSamples {
		p.samples[0].Wipe()
		clear(p.history[0])
		p.samples, p.history = slices.Delete(p.samples, 0, 1), slices.Delete(p.history, 0, 1)
		p.meanLevels = slices.Delete(p.meanLevels, 0, 1)
	}
	vector := make([]float64, p.keyCount*int(kindCount))
	p.meanLevels = append(p.meanLevels, s.extractFeatures(vector))
	p.samples, p.history = append(p.samples, s), append(p.history, vector)
}

// minParallelKeyCount is the length from which a fit takes longer than waking a thread.
const minParallelKeyCount = 32

func (p *Profile) refit() {
	p.wipeFits()
	var fitting sync.WaitGroup
	for k := range timingKindCount {
		fitKind := func() { p.fits[k] = fitGenuine(k, p.history, len(p.history)) }
		if p.keyCount >= minParallelKeyCount {
			fitting.Go(fitKind)
		} else {
			fitKind()
		}
	}
	fitting.Wait()
	if p.HasAudioFeatures() {
		p.fits[loudness] = fitGenuine(loudness, p.history, p.countAudioSamples())
		p.audio = newAudioModel(&p.fits[loudness], p.countAudioSamples())
	}
}
