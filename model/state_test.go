package model_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/model"
	"keytempo/test/typist"
)

func TestRestoreKeepsNewestSamplesAndFingerprints(t *testing.T) {
	const count = 260
	genuine, state := typist.NewSynthetic(1, 10), model.State{KeyCount: 10, SampleCount: count}
	for range count {
		state.Samples = append(state.Samples, drawSample(t, genuine))
	}
	state.Fingerprints = state.Samples
	p := restoreProfile(t, state)
	exported := p.Export()
	if len(exported.Samples) != 100 || len(exported.Fingerprints) != 200 || p.SampleCount() != count {
		t.Fatalf("%d samples, %d fingerprints, sample count %d", len(exported.Samples), len(exported.Fingerprints), p.SampleCount())
	}
	if difference := exported.Samples[0].Gaps[0] - state.Samples[count-100].Gaps[0]; difference.Abs() > 125*time.Microsecond {
		t.Errorf("oldest retained sample differs from sample %d by %v", count-100, difference)
	}
	for index, expected := range map[int]bool{0: false, count - 201: false, count - 200: true, count - 1: true} {
		if result := p.ScoreSample(state.Samples[index]); result.Replayed != expected {
			t.Errorf("sample %d: got %+v, expected Replayed %t", index, result, expected)
		}
	}
}

// A profile retrains its map at the 30th sample, so retraining gives the same one.
func TestRestoreRetrainsMapOfAnotherShapeOrFormat(t *testing.T) {
	p, genuine := trainOnSyntheticTypist(t, 10, 30)
	state, probe := p.Export(), drawSample(t, genuine)
	for _, weights := range [][]float64{nil, {1, 2, 3}, make([]float64, len(state.MapWeights)+1), slices.Repeat([]float64{5}, len(state.MapWeights))} {
		state.MapWeights = weights
		if actual, expected := restoreProfile(t, state).ScoreSample(probe), p.ScoreSample(probe); actual != expected {
			t.Errorf("%d weights: got %+v, expected %+v", len(weights), actual, expected)
		}
	}
}

func TestRestoreRejectsInvalidState(t *testing.T) {
	p, _ := trainOnSyntheticTypist(t, 10, 6)
	for name, modify := range map[string]func(*model.State){
		"no keys":           func(s *model.State) { s.KeyCount = 0 },
		"other key count":   func(s *model.State) { s.KeyCount = 11 },
		"low sample count":  func(s *model.State) { s.SampleCount = 5 },
		"short levels":      func(s *model.State) { s.Samples[1].Levels = []float64{1} },
		"short fingerprint": func(s *model.State) { s.Fingerprints[1].Gaps = nil },
		"NaN weight":        func(s *model.State) { s.MapWeights[3] = math.NaN() },
		"infinite weight":   func(s *model.State) { s.MapWeights[3] = math.Inf(-1) },
	} {
		state := p.Export()
		modify(&state)
		if restored, err := model.Restore(state); restored != nil || err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestWipeDoesNotAffectCopies(t *testing.T) {
	p, genuine := trainOnSyntheticTypist(t, 10, 7)
	probe := drawSample(t, genuine)
	expected, state := p.ScoreSample(probe), p.Export()
	restored := restoreProfile(t, state)

	retained := state
	holds, fingerprint := state.Samples[0].Holds, state.Fingerprints[0].Gaps
	state.Wipe()
	if slices.Max(holds) != 0 || slices.Max(fingerprint) != 0 || slices.Max(retained.MapWeights) != 0 || p.ScoreSample(probe) != expected {
		t.Error("State.Wipe left data, or changed the profile")
	}
	p.Wipe()
	if p.CanScore() || p.ScoreSample(probe).Valid || p.Learn(probe) == nil || p.Learn(model.Sample{}) == nil {
		t.Error("a wiped profile scores or learns")
	}
	if actual := restoreProfile(t, restored.Export()).ScoreSample(probe); actual != expected || restored.ScoreSample(probe) != expected {
		t.Errorf("copy scores %+v, expected %+v", actual, expected)
	}
	(*model.Profile)(nil).Wipe()
	if text := fmt.Sprintf("%+v", retained); text != "[profile state]" {
		t.Errorf("state prints as %s", text)
	}
}

func TestReplayedIsIndependentOfScore(t *testing.T) {
	p, _ := trainOnSyntheticTypist(t, 10, 30)
	impostor := drawSample(t, typist.NewSynthetic(2, 10))
	p.RecordReplayFingerprint(impostor)
	if result := p.ScoreSample(impostor); !result.Replayed || result.Score >= policy.MatchThreshold {
		t.Errorf("got %+v, expected a replay with a low score", result)
	}
}
