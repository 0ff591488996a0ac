package policy

import (
	"testing"
	"time"
)

func TestTOTPStepIsAcceptedOnce(t *testing.T) {
	var state TOTPState
	offer := func(step int64) bool {
		result := state.CheckCode(ScopeKnownPassword, []int64{step}, now)
		if result.Outcome == TOTPAccepted {
			state = state.Record(result, now)
		}
		return result.Outcome == TOTPAccepted
	}
	const aYearAhead = 2_000_000
	if !offer(aYearAhead) {
		t.Fatal("the first code was refused")
	}
	for step := int64(1000); step < 1000+3*maxUsedSteps; step++ {
		if first, second, oldest := offer(step), offer(step), offer(1000); !first || second || oldest || offer(aYearAhead) {
			t.Fatalf("step %d: accepted %t, then %t; the oldest step %t", step, first, second, oldest)
		}
	}
}

func TestWrongTOTPCodesBlockOnlyTheirScopeForAWhile(t *testing.T) {
	for _, c := range []struct {
		failureCount int
		blockedFor   time.Duration
	}{{4, 0}, {5, 10 * time.Second}, {10, 6 * time.Minute}, {60, time.Hour}} {
		var state TOTPState
		for range c.failureCount {
			state = state.Record(state.CheckCode(ScopeKnownPassword, nil, now), now)
		}
		check := func(scope TOTPScope, elapsed time.Duration) TOTPOutcome {
			return state.CheckCode(scope, []int64{7}, now.Add(elapsed)).Outcome
		}
		if check(ScopeKnownPassword, c.blockedFor) != TOTPAccepted || check(ScopeCommand, 0) != TOTPAccepted ||
			c.blockedFor > 0 && check(ScopeKnownPassword, c.blockedFor-time.Second) != TOTPThrottled {
			t.Errorf("%d failures: expected a block of %v in one scope, with state %+v", c.failureCount, c.blockedFor, state)
		}
	}
}
