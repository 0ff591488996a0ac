package policy

import (
	"slices"
	"testing"
	"time"

	"keytempo/model"
)

func newProfileWithScores(score float64) ProfileState {
	return modify(settled, func(p *ProfileState) { p.RecentScores = slices.Repeat([]float64{score}, maxRecentScores) })
}

func scoreAt(score float64) model.ScoreResult { return model.ScoreResult{Valid: true, Score: score} }

func TestThresholdFollowsScoresDownToFloor(t *testing.T) {
	for strictness, l := range levels {
		compute := func(score float64) float64 {
			return newProfileWithScores(score).GetProgress().ComputeThreshold(Strictness(strictness))
		}
		if low, middle, high := compute(-100), compute(pivotScore), compute(pivotScore+5); low != l.floor || middle != l.base || high <= middle {
			t.Errorf("%v: thresholds are %v, %v and %v", Strictness(strictness), low, middle, high)
		}
	}
	for score := -10.0; score < 30; score++ {
		p := newProfileWithScores(score).GetProgress()
		if p.ComputeThreshold(Strict) <= p.ComputeThreshold(Standard) {
			t.Errorf("median %v: strict's threshold is not above standard's", score)
		}
		if better := newProfileWithScores(score + 1).GetProgress(); better.EstimateImpostorRate(Standard) > p.EstimateImpostorRate(Standard) && score >= minEnforceableScore {
			t.Errorf("median %v: higher scores raise the impostor rate", score)
		}
	}
}

func TestRefusedOrUnlearnedSamplesDoNotLowerThreshold(t *testing.T) {
	for _, rule := range []Rule{enforce, watch} {
		profile := newProfileWithScores(pivotScore)
		for range 100 {
			evidence := newEvidence(profile, scoreAt(baseThreshold-1))
			if d := Decide(rule, enrolled, evidence, now); d.Answer == Proceed {
				profile = PlanUpdate(rule, enrolled, Login{Evidence: evidence, Basis: d.Basis, Verdict: d.Verdict, Committed: true}, now).ProfileState
			}
		}
		if threshold := profile.GetProgress().ComputeThreshold(Standard); threshold != baseThreshold {
			t.Errorf("%+v: the threshold went from %v to %v", rule, baseThreshold, threshold)
		}
	}
}

func TestMismatchRaisesWhatNextAttemptNeedsHoweverLate(t *testing.T) {
	state := Decide(enforce, enrolled, newEvidence(settled, farMismatch), now).State
	for _, at := range []time.Time{now, now.AddDate(1, 0, 0), now.AddDate(-1, 0, 0)} {
		narrow, wide := Decide(enforce, state, newEvidence(settled, narrowMatch), at), Decide(enforce, state, newEvidence(settled, clearMatch), at)
		if narrow.Answer == Proceed || wide.Answer != Proceed {
			t.Errorf("at %v: answers are %v for a narrow match and %v for a clear one", at, narrow.Answer, wide.Answer)
		}
	}
}

func TestAlternatingWithOwnerDoesNotClearEvidence(t *testing.T) {
	for _, c := range []struct {
		interval   time.Duration
		loginCount int // of the owner's, after each of the impostor's attempts
	}{{time.Second, 1}, {day, 1}, {day, 5}} {
		state, at, attemptCount := enrolled, now, 0
		for ; !state.Lockout.Locked && attemptCount < 100; attemptCount++ {
			state = Decide(enforce, state, newEvidence(settled, scoreAt(baseThreshold-20)), at).State
			for range c.loginCount {
				at = at.Add(c.interval)
				state = Decide(enforce, state, newEvidence(settled, clearMatch), at).State
			}
		}
		if attemptCount > MaxConsecutiveFailures {
			t.Errorf("%+v: the impostor got %d attempts, expected at most %d", c, attemptCount, MaxConsecutiveFailures)
		}
	}
}

func TestOwnersRetryRepaysNearMissAndOneFarMissDoesNotLock(t *testing.T) {
	for _, strictness := range []Strictness{Standard, Strict} {
		rule, threshold := Rule{Strictness: strictness}, Progress{}.ComputeThreshold(strictness)
		state := Decide(rule, enrolled, newEvidence(settled, scoreAt(threshold-1)), now).State
		if state = Decide(rule, state, newEvidence(settled, clearMatch), now.Add(10*time.Second)).State; state.Lockout.Debt != 0 {
			t.Errorf("%v: the debt is %v after a retry", strictness, state.Lockout.Debt)
		}
		if Decide(rule, enrolled, newEvidence(settled, scoreAt(-1000)), now).State.Lockout.Locked {
			t.Errorf("%v: one mismatch locked the account", strictness)
		}
	}
}
