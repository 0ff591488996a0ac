package policy

import (
	"testing"
	"time"

	"keytempo/model"
)

func newEnrolment(sampleCount int, relearnUntil time.Time) ProfileState {
	return ProfileState{Enrolment: Enrolment{SampleCount: sampleCount}, RelearnUntil: relearnUntil}
}

func commit(evidence Evidence) Login { return Login{Evidence: evidence, Committed: true} }

func fromLocker(evidence Evidence) Evidence {
	return modify(evidence, func(e *Evidence) { e.Privileged = false })
}

func TestPlanUpdateOfProfile(t *testing.T) {
	young, relearning, expired := newEnrolment(8, time.Time{}), newEnrolment(8, now.Add(day)), newEnrolment(8, now)
	for name, c := range map[string]struct {
		rule     Rule
		login    Login
		expected Action
	}{
		"learning":                  {watch, commit(newEvidence(young, farMismatch)), LearnSample},
		"learning, not committed":   {watch, Login{Evidence: newEvidence(young, nearMismatch)}, IgnoreSample},
		"learning, at a locker":     {watch, commit(fromLocker(newEvidence(young, nearMismatch))), IgnoreSample},
		"clear match":               {enforce, commit(newEvidence(settled, clearMatch)), LearnSample},
		"clear match at a locker":   {enforce, commit(fromLocker(newEvidence(settled, clearMatch))), LearnSample},
		"clear match, failed login": {enforce, Login{Evidence: newEvidence(settled, clearMatch)}, RecordFingerprint},
		"clear match, unreported":   {enforce, Login{Evidence: newEvidence(settled, clearMatch), Unreported: true}, LearnSample},
		"narrow match, unreported":  {enforce, Login{Evidence: newEvidence(settled, narrowMatch), Unreported: true}, RecordFingerprint},
		"learning, unreported":      {watch, Login{Evidence: newEvidence(young, clearMatch), Unreported: true}, RecordFingerprint},
		"narrow match":              {enforce, commit(newEvidence(settled, narrowMatch)), RecordFingerprint},
		"watching, mismatch":        {watch, commit(newEvidence(settled, nearMismatch)), IgnoreSample},
		"watching, replay":          {watch, commit(newEvidence(settled, replayedMatch)), IgnoreSample},
		"second factor":             {enforce, commit(withCode(newEvidence(settled, farMismatch))), LearnSample},
		"second factor at a locker": {enforce, commit(withCode(fromLocker(newEvidence(settled, farMismatch)))), IgnoreSample},
		"relearning":                {enforce, commit(newEvidence(relearning, farMismatch)), LearnSample},
		"past the deadline":         {enforce, commit(newEvidence(expired, narrowMatch)), RecordFingerprint},
	} {
		c.login.Verdict = Decide(c.rule, enrolled, c.login.Evidence, now).Verdict
		plan := PlanUpdate(c.rule, enrolled, c.login, now)
		if plan.Action != c.expected || (plan.Destination == ProfileSlot) != (c.expected != IgnoreSample) {
			t.Errorf("%s: plan is %+v, expected action %d", name, plan, c.expected)
		}
		if c.expected != IgnoreSample && !c.login.NeedsUpdate() {
			t.Errorf("%s: NeedsUpdate is false", name)
		}
	}
}

func TestDailyUpdateLimitIsExact(t *testing.T) {
	profile, midnight := settled, now.Truncate(day)
	for _, c := range []struct {
		at       time.Time
		expected int
	}{{midnight, 20}, {midnight.Add(day - time.Second), 0}, {midnight.Add(day), 20}} {
		before := profile.Enrolment.SampleCount
		for range 50 {
			profile = PlanUpdate(enforce, enrolled, commit(newEvidence(profile, clearMatch)), c.at).ProfileState
		}
		if learned := profile.Enrolment.SampleCount - before; learned != c.expected {
			t.Errorf("at %v, 50 clear matches added %d samples, expected %d", c.at, learned, c.expected)
		}
	}
}

func TestPlanUpdateOfCandidate(t *testing.T) {
	type result struct {
		source, destination Slot
		sampleCount         int
		relearning          bool
		alert               Alert
	}
	newPassword := func(sampleCount int) Evidence {
		evidence := Evidence{Privileged: true, HasSample: true}
		if sampleCount > 0 {
			evidence.Candidate = SlotView{Opened: true, SameKeys: true, State: newEnrolment(sampleCount, time.Time{})}
		}
		return evidence
	}
	otherKeys := func(sampleCount int) Evidence {
		return modify(newPassword(sampleCount), func(e *Evidence) { e.Profile = SlotView{Opened: true, State: settled} })
	}
	untyped := func(evidence Evidence) Evidence { return modify(evidence, func(e *Evidence) { e.HasSample = false }) }
	for name, c := range map[string]struct {
		state    AccountState
		login    Login
		expected result
	}{
		"first login":                 {AccountState{}, commit(newPassword(0)), result{NoSlot, CandidateSlot, 1, false, NoAlert}},
		"second login":                {AccountState{}, commit(newPassword(1)), result{CandidateSlot, CandidateSlot, 2, false, NoAlert}},
		"third login":                 {AccountState{}, commit(newPassword(2)), result{CandidateSlot, ProfileSlot, 3, false, NoAlert}},
		"third login, other keys":     {AccountState{}, commit(modify(newPassword(2), func(e *Evidence) { e.Candidate.SameKeys = false })), result{NoSlot, CandidateSlot, 1, false, NoAlert}},
		"not committed":               {AccountState{}, Login{Evidence: newPassword(0)}, result{}},
		"at a locker":                 {AccountState{}, commit(fromLocker(newPassword(0))), result{}},
		"paused":                      {enrolled, Login{Evidence: otherKeys(0), Basis: BasisPause, Committed: true}, result{}},
		"new password replaces":       {enrolled, commit(newPassword(2)), result{CandidateSlot, ProfileSlot, 3, false, AlertProfileReplaced}},
		"other keys do not replace":   {enrolled, commit(otherKeys(2)), result{CandidateSlot, CandidateSlot, 3, false, AlertOtherKeys}},
		"code, new password":          {enrolled, commit(withCode(newPassword(0))), result{NoSlot, CandidateSlot, 1, true, NoAlert}},
		"code, new password, ssh":     {enrolled, commit(withCode(untyped(newPassword(0)))), result{NoSlot, CandidateSlot, 0, true, NoAlert}},
		"code, new password, locker":  {enrolled, commit(withCode(fromLocker(newPassword(0)))), result{NoSlot, CandidateSlot, 0, true, NoAlert}},
		"code, known password, ssh":   {enrolled, commit(withCode(untyped(otherKeys(0)))), result{}},
		"one code with other keys":    {enrolled, commit(withCode(otherKeys(0))), result{NoSlot, CandidateSlot, 1, false, NoAlert}},
		"three codes with other keys": {enrolled, commit(withCode(otherKeys(2))), result{CandidateSlot, ProfileSlot, 3, true, NoAlert}},
	} {
		plan := PlanUpdate(enforce, c.state, c.login, now)
		progress := plan.ProfileState.GetProgress()
		if actual := (result{plan.Source, plan.Destination, progress.SampleCount, progress.IsRelearning(now), plan.Alert}); actual != c.expected {
			t.Errorf("%s: result is %+v, expected %+v", name, actual, c.expected)
		}
		if plan.Destination != NoSlot && plan.State.GetNewestProgress() != progress {
			t.Errorf("%s: the account's state has %+v, expected %+v", name, plan.State.GetNewestProgress(), progress)
		}
	}
}

func TestOnlyRootsLoginDropsCandidate(t *testing.T) {
	state, match := modify(enrolled, func(s *AccountState) { s.Candidate = &Progress{SampleCount: 2} }), newEvidence(settled, narrowMatch)
	for expected, logins := range map[bool][]Login{true: {commit(match)}, false: {commit(fromLocker(match)), {Evidence: match}}} {
		for _, login := range logins {
			if plan := PlanUpdate(enforce, state, login, now); plan.DropCandidate != expected || (plan.State.Candidate == nil) != expected {
				t.Errorf("%+v: plan is %+v, expected DropCandidate %t", login, plan, expected)
			}
		}
	}
}

func TestSecondFactorExtendsRelearningOnlyBeforeProfileCanScore(t *testing.T) {
	for sampleCount, extended := range map[int]bool{model.MinSamplesToScore - 2: true, model.MinSamplesToScore - 1: false} {
		plan := PlanUpdate(enforce, enrolled, commit(withCode(newEvidence(newEnrolment(sampleCount, now), model.ScoreResult{}))), now)
		if plan.ProfileState.RelearnUntil.Equal(now.Add(14*day)) != extended {
			t.Errorf("%d samples: the deadline is %v", sampleCount, plan.ProfileState.RelearnUntil)
		}
	}
}
