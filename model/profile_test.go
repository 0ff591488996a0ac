package model_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/eval/keyboard"
	"keytempo/model"
	"keytempo/test/typist"
)

// All samples here are synthetic. They test behaviour, not accuracy.
func drawSample(t testing.TB, source *typist.Synthetic) model.Sample {
	t.Helper()
	typing := source.NextSample()
	sample, err := typing.Sample()
	if err != nil {
		t.Fatal(err)
	}
	return sample
}

func trainProfile(t testing.TB, keyCount, samples int, source func() model.Sample) *model.Profile {
	t.Helper()
	p, _ := enrolProfile(t, keyCount, samples, source)
	return p
}

func enrolProfile(t testing.TB, keyCount, samples int, source func() model.Sample) (*model.Profile, policy.Enrolment) {
	t.Helper()
	var enrolment policy.Enrolment
	p, err := model.NewProfile(keyCount)
	for i := 0; i < samples && err == nil; i++ {
		s := source()
		enrolment = enrolment.Record(policy.Classify(p.ScoreSample(s)))
		err = p.Learn(s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, enrolment
}

func restoreProfile(t testing.TB, state model.State) *model.Profile {
	t.Helper()
	p, err := model.Restore(state)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func trainOnSyntheticTypist(t testing.TB, keyCount, samples int) (*model.Profile, *typist.Synthetic) {
	t.Helper()
	genuine := typist.NewSynthetic(1, keyCount)
	return trainProfile(t, keyCount, samples, func() model.Sample { return drawSample(t, genuine) }), genuine
}

func TestGenuineSamplesMatchAndImpostorsDoNot(t *testing.T) {
	for _, keyCount := range []int{8, 16, model.MaxKeys} {
		genuine := typist.NewSynthetic(1, keyCount)
		p, enrolment := enrolProfile(t, keyCount, 30, func() model.Sample { return drawSample(t, genuine) })
		var genuineMatches, impostorMatches int
		for i := range uint64(100) {
			if policy.Classify(p.ScoreSample(drawSample(t, genuine))) == policy.Match {
				genuineMatches++
			}
			if policy.Classify(p.ScoreSample(drawSample(t, typist.NewSynthetic(2+i, keyCount)))) == policy.Match {
				impostorMatches++
			}
		}
		if genuineMatches < 85 || impostorMatches > 5 || !enrolment.Settled {
			t.Errorf("%d keys: %d genuine and %d impostor matches in 100; settled: %t", keyCount, genuineMatches, impostorMatches, enrolment.Settled)
		}
	}
}

func TestInconsistentSamplesDoNotSettle(t *testing.T) {
	seed := uint64(0)
	_, enrolment := enrolProfile(t, 10, 100, func() model.Sample {
		seed++
		return drawSample(t, typist.NewSynthetic(seed, 10))
	})
	if enrolment.Settled {
		t.Error("samples of 100 different typists settled a profile")
	}
}

func TestProfileAdaptsToChangedRhythm(t *testing.T) {
	p, before := trainOnSyntheticTypist(t, 10, 30)
	after := typist.NewSynthetic(7, 10)
	for range 120 {
		if err := p.Learn(drawSample(t, after)); err != nil {
			t.Fatal(err)
		}
	}
	if now, old := p.ScoreSample(drawSample(t, after)), p.ScoreSample(drawSample(t, before)); policy.Classify(now) != policy.Match || policy.Classify(old) != policy.Mismatch {
		t.Errorf("the new rhythm got %+v and the old %+v", now, old)
	}
}

func TestProfileLearnsTwoRhythms(t *testing.T) {
	rhythms, index := []*typist.Synthetic{typist.NewSynthetic(1, 12), typist.NewSynthetic(2, 12)}, 0
	drawGenuine := func() model.Sample {
		index++
		return drawSample(t, rhythms[index%2])
	}
	p := trainProfile(t, 12, 45, drawGenuine)
	var genuineMatches, impostorMatches int
	for seed := range uint64(100) {
		if policy.Classify(p.ScoreSample(drawGenuine())) == policy.Match {
			genuineMatches++
		}
		if policy.Classify(p.ScoreSample(drawSample(t, typist.NewSynthetic(3+seed, 12)))) == policy.Match {
			impostorMatches++
		}
	}
	if genuineMatches < 85 || impostorMatches > 5 {
		t.Errorf("%d genuine and %d impostor matches in 100", genuineMatches, impostorMatches)
	}
}

func TestKeyboardEffectsAreNoEvidenceOfTheOwner(t *testing.T) {
	for _, k := range keyboard.Keyboards {
		random, matchCount := rand.New(rand.NewPCG(1, 1)), 0
		for owner := range uint64(10) {
			genuine := typist.NewSynthetic(owner, 10)
			p := trainProfile(t, 10, 30, func() model.Sample { return keyboard.Apply(drawSample(t, genuine), random, k.Effect) })
			for seed := range uint64(40) {
				if policy.Classify(p.ScoreSample(keyboard.Apply(drawSample(t, typist.NewSynthetic(10+seed, 10)), random, k.Effect))) == policy.Match {
					matchCount++
				}
			}
		}
		if matchCount > 20 {
			t.Errorf("%s: %d of 400 impostors matched", k.Name, matchCount)
		}
	}
}

func TestNoEvidence(t *testing.T) {
	untrained, genuine := trainOnSyntheticTypist(t, 9, 4)
	if result := untrained.ScoreSample(drawSample(t, genuine)); policy.Classify(result) != policy.NoEvidence {
		t.Errorf("scored after four samples: %+v", result)
	}
	p, genuine := trainOnSyntheticTypist(t, 9, 30)
	if result := p.ScoreSample(drawSample(t, typist.NewSynthetic(1, 10))); policy.Classify(result) != policy.NoEvidence {
		t.Errorf("scored a sample of another key count: %+v", result)
	}
	s := drawSample(t, genuine)
	for i := range 3 { // three keys are over a third: the last has no release time
		s.Holds[i], s.Gaps[i] = model.Missing, model.Missing
		result := p.ScoreSample(s)
		if (policy.Classify(result) == policy.NoEvidence) != (i == 2) {
			t.Errorf("without %d keys: %+v", i+1, result)
		}
	}
}

// Omitting a sample's worst times raises its score, so this compares many samples.
func TestOmittedTimingsLowerGenuineScoresAndDoNotHelpImpostors(t *testing.T) {
	var genuineChange float64
	var completeMatches, partialMatches int
	for seed := range uint64(20) {
		genuine := typist.NewSynthetic(seed, 9)
		p := trainProfile(t, 9, 30, func() model.Sample { return drawSample(t, genuine) })
		scoreBoth := func(s model.Sample, key int) (complete, partial model.ScoreResult) {
			complete = p.ScoreSample(s)
			s.Holds[key], s.Gaps[key], s.Holds[key+1], s.Gaps[key+1] = model.Missing, model.Missing, model.Missing, model.Missing
			return complete, p.ScoreSample(s)
		}
		for i := range 80 {
			complete, partial := scoreBoth(drawSample(t, genuine), i%8)
			genuineChange += (partial.Score - complete.Score) / (20 * 80)
			complete, partial = scoreBoth(drawSample(t, typist.NewSynthetic(uint64(20+i), 9)), i%8)
			if policy.Classify(complete) == policy.Match {
				completeMatches++
			}
			if policy.Classify(partial) == policy.Match {
				partialMatches++
			}
		}
	}
	if genuineChange >= 0 || partialMatches > completeMatches {
		t.Errorf("without 2 keys, genuine scores changed by %+.2f and impostor matches from %d to %d", genuineChange, completeMatches, partialMatches)
	}
}

func TestOutliersDoNotHelpImpostors(t *testing.T) {
	p, _ := trainOnSyntheticTypist(t, 10, 30)
	for _, outlier := range []time.Duration{0, 2 * time.Second, time.Minute} {
		for outlierCount := range 11 {
			matchCount := 0
			for seed := range uint64(50) {
				s := drawSample(t, typist.NewSynthetic(2+seed, 10))
				for i := range outlierCount {
					s.Gaps[i] = outlier
				}
				if policy.Classify(p.ScoreSample(s)) == policy.Match {
					matchCount++
				}
			}
			if matchCount > 2 {
				t.Errorf("%d of 50 impostors matched with %d gaps of %v", matchCount, outlierCount, outlier)
			}
		}
	}
}

func TestScoreSampleDoesNotAllocate(t *testing.T) {
	p, genuine := trainOnSyntheticTypist(t, 16, 30)
	s := drawSample(t, genuine)
	if allocations := testing.AllocsPerRun(10, func() { p.ScoreSample(s) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestProfileWithoutHolds(t *testing.T) {
	drawWithoutHolds := func(source *typist.Synthetic) model.Sample {
		s := drawSample(t, source)
		for i := range s.Holds {
			s.Holds[i] = model.Missing
		}
		return s
	}
	genuine := typist.NewSynthetic(1, 12)
	p := trainProfile(t, 12, 30, func() model.Sample { return drawWithoutHolds(genuine) })
	if genuineResult, impostorResult := p.ScoreSample(drawWithoutHolds(genuine)), p.ScoreSample(drawWithoutHolds(typist.NewSynthetic(2, 12))); policy.Classify(genuineResult) == policy.NoEvidence || genuineResult.Score <= impostorResult.Score {
		t.Errorf("genuine result %+v, impostor result %+v", genuineResult, impostorResult)
	}
}

func TestScoresAreFiniteForExtremeSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	extremes := []time.Duration{model.Missing, 0, 1, 80 * time.Millisecond, time.Hour, math.MaxInt64}
	for round := range 60 {
		choices := extremes[round%len(extremes):]
		choices = choices[:1+random.IntN(len(choices))]
		draw := func() model.Sample {
			s := model.Sample{Holds: make([]time.Duration, 4), Gaps: make([]time.Duration, 4)}
			for i := range 4 {
				s.Holds[i], s.Gaps[i] = choices[random.IntN(len(choices))], choices[random.IntN(len(choices))]
			}
			return s
		}
		if result := trainProfile(t, 4, 12, draw).ScoreSample(draw()); math.IsNaN(result.Score) || math.IsInf(result.Score, 0) {
			t.Fatalf("times %v gave %+v", choices, result)
		}
	}
}

func TestRestoredProfileScoresAndLearnsIdentically(t *testing.T) {
	for _, samples := range []int{0, 3, 17, 130} {
		p, genuine := trainOnSyntheticTypist(t, 10, samples)
		loaded := restoreProfile(t, p.Export())
		for range 12 {
			s := drawSample(t, genuine)
			if a, b := p.ScoreSample(s), loaded.ScoreSample(s); a != b || p.SampleCount() != loaded.SampleCount() {
				t.Fatalf("after %d samples: %+v, but loaded, %+v", p.SampleCount(), a, b)
			}
			if err := errors.Join(p.Learn(s), loaded.Learn(s)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	p, genuine := trainOnSyntheticTypist(t, 8, 6)
	if got := fmt.Sprintf("%v %+v %#v %d", p, drawSample(t, genuine), drawSample(t, genuine), p); got != "[profile] [sample] [sample] [profile]" {
		t.Error(got)
	}
}

func BenchmarkProfile(b *testing.B) {
	for _, keyCount := range []int{8, 16, model.MaxKeys} {
		p, genuine := trainOnSyntheticTypist(b, keyCount, 120)
		sample := drawSample(b, genuine)
		state := p.Export()
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"score", func() { p.ScoreSample(sample) }},
			{"restore", func() { _, _ = model.Restore(state) }},
			{"learn", func() { _ = p.Learn(drawSample(b, genuine)) }},
		} {
			b.Run(fmt.Sprintf("%s/%d keys", step.name, keyCount), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
