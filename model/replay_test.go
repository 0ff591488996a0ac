package model_test

import (
	"slices"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/model"
)

func TestReplayedSampleDoesNotMatch(t *testing.T) {
	p, genuine := trainOnSyntheticTypist(t, 10, 30)
	learned, recorded := drawSample(t, genuine), drawSample(t, genuine)
	if err := p.Learn(learned); err != nil {
		t.Fatal(err)
	}
	p.RecordReplayFingerprint(recorded)
	p = restoreProfile(t, p.Export())
	for _, s := range []model.Sample{learned, recorded} {
		for i := range s.Gaps { // simulates USB polling jitter
			s.Gaps[i] += time.Duration(i%3-1) * time.Millisecond
			s.Holds[i] += time.Millisecond
		}
		if result := p.ScoreSample(s); policy.Classify(result) != policy.Mismatch || !result.Replayed || !policy.IsFarMismatch(result) {
			t.Errorf("a replay got %+v", result)
		}
	}
	if result := p.ScoreSample(drawSample(t, genuine)); policy.Classify(result) != policy.Match {
		t.Errorf("a new sample got %+v", result)
	}
}

func TestIsMachineTyped(t *testing.T) {
	const ms = time.Millisecond
	_, genuine := trainOnSyntheticTypist(t, 8, 0)
	human := drawSample(t, genuine)
	repeat := func(times ...time.Duration) []time.Duration { return slices.Repeat(times, 8/len(times)) }
	for name, c := range map[string]struct {
		model.Sample
		expected bool
	}{
		"a person":                 {human, false},
		"a person with even holds": {model.Sample{Holds: repeat(80 * ms), Gaps: human.Gaps}, false},
		"nothing measured":         {model.Sample{Holds: repeat(model.Missing), Gaps: repeat(model.Missing)}, false},
		"a fixed pace":             {model.Sample{Holds: repeat(50*ms, 51*ms), Gaps: repeat(150*ms, 149*ms)}, true},
		"then the person's Enter":  {model.Sample{Holds: repeat(50 * ms), Gaps: append(repeat(150 * ms)[:7], time.Second)}, true},
		"a token, slowed by Shift": {model.Sample{Holds: repeat(8*ms, 4*ms), Gaps: repeat(16*ms, 8*ms, 32*ms, 16*ms)}, true},
	} {
		if got := c.IsMachineTyped(); got != c.expected {
			t.Errorf("%s: %t", name, got)
		}
	}
}
