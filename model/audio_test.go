package model_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/model"
	"keytempo/test/typist"
)

const audioKeyCount = 10

// An audioTypist is a synthetic typist with a mean level for each key.
type audioTypist struct {
	*typist.Synthetic
	random *rand.Rand
	levels []float64
}

// newAudioTypist gives every typist the same timing; levelSeed selects the levels.
func newAudioTypist(levelSeed uint64, meanLevel float64) *audioTypist {
	s := &audioTypist{Synthetic: typist.NewSynthetic(1, audioKeyCount), random: rand.New(rand.NewPCG(levelSeed, 0))}
	for range audioKeyCount {
		s.levels = append(s.levels, meanLevel+4*s.random.NormFloat64())
	}
	return s
}

func (s *audioTypist) drawAudioSample(t testing.TB) model.Sample {
	sample := drawSample(t, s.Synthetic)
	for _, level := range s.levels {
		sample.Levels = append(sample.Levels, level+2*s.random.NormFloat64())
	}
	return sample
}

func trainAudioProfile(t testing.TB) (*model.Profile, *audioTypist) {
	genuine := newAudioTypist(1, -30)
	return trainProfile(t, audioKeyCount, 30, func() model.Sample { return genuine.drawAudioSample(t) }), genuine
}

// measureAudioEffect returns the mean of what audio adds to the scores of 50 modified
// samples.
func measureAudioEffect(t testing.TB, p *model.Profile, source *audioTypist, modify func(*model.Sample)) (sum float64) {
	for range 50 {
		s := source.drawAudioSample(t)
		modify(&s)
		sum += p.ScoreSample(s).Score - p.ScoreSample(model.Sample{Holds: s.Holds, Gaps: s.Gaps}).Score
	}
	return sum / 50
}

func addGain(decibels float64) func(*model.Sample) {
	return func(s *model.Sample) {
		for i := range s.Levels {
			s.Levels[i] += decibels
		}
	}
}

func TestAudioSeparatesTypistsWithEqualTiming(t *testing.T) {
	p, genuine := trainAudioProfile(t)
	if genuineResult, impostorResult := measureAudioEffect(t, p, genuine, addGain(0)), measureAudioEffect(t, p, newAudioTypist(2, -25), addGain(0)); genuineResult < 1 || impostorResult > -1 {
		t.Errorf("audio added %+.1f to genuine scores and %+.1f to impostor scores", genuineResult, impostorResult)
	}
}

func TestGainOrMicrophoneChangeHasBoundedPenalty(t *testing.T) {
	p, genuine := trainAudioProfile(t)
	for _, decibels := range []float64{-40, -12, 12, 40} {
		if got := measureAudioEffect(t, p, genuine, addGain(decibels)); got < 0 {
			t.Errorf("%+.0f dB gave %+.1f", decibels, got)
		}
	}
	otherPattern := newAudioTypist(2, -25) // worst case: an unrelated pattern
	if got := measureAudioEffect(t, p, otherPattern, func(s *model.Sample) { s.Source++ }); got < -2 {
		t.Errorf("another microphone gave %+.1f", got)
	}
}

func TestForgedAudioDoesNotRaiseScore(t *testing.T) {
	p, genuine := trainAudioProfile(t)
	for name, level := range map[string]func(key int) float64{
		"silence":            func(int) float64 { return math.NaN() },
		"a constant":         func(int) float64 { return -30 },
		"out of range":       func(int) float64 { return math.Inf(1) },
		"steady noise":       func(int) float64 { return -30 + genuine.random.NormFloat64() },
		"half of the levels": func(key int) float64 { return genuine.levels[key] * math.Sqrt(float64(key%2*2-1)) },
	} {
		got := measureAudioEffect(t, p, genuine, func(s *model.Sample) {
			for i := range s.Levels {
				s.Levels[i] = level(i)
			}
		})
		if !(got <= 0) {
			t.Errorf("%s gave %+.1f", name, got)
		}
	}
}

// The profile is exported and restored at each login, as in the daemon.
func TestAudioFeaturesFollowRetainedSamples(t *testing.T) {
	genuine := newAudioTypist(1, -30)
	p := trainProfile(t, audioKeyCount, 33, func() model.Sample { return drawSample(t, genuine.Synthetic) })
	simulateLogins := func(count int, sample func() model.Sample) {
		for range count {
			s := sample()
			if result := p.ScoreSample(s); policy.Classify(result) != policy.Match {
				t.Fatalf("after %d samples: %+v", p.SampleCount(), result)
			}
			if err := p.Learn(s); err != nil {
				t.Fatal(err)
			}
			p = restoreProfile(t, p.Export())
		}
	}
	simulateLogins(10, func() model.Sample { return genuine.drawAudioSample(t) })
	if got := measureAudioEffect(t, p, genuine, addGain(0)); !p.HasAudioFeatures() || got < 1 {
		t.Errorf("after ten logins with sound it gave %+.1f", got)
	}
	simulateLogins(100, func() model.Sample { return drawSample(t, genuine.Synthetic) })
	if got := measureAudioEffect(t, p, genuine, addGain(0)); p.HasAudioFeatures() || got != 0 {
		t.Errorf("after a hundred without, it gave %+.1f", got)
	}
}
