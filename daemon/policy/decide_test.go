package policy

import (
	"math"
	"reflect"
	"testing"
	"time"

	"keytempo/model"
)

var (
	now      = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	enforce  = Rule{RelearnPeriod: 14 * day}
	watch    = Rule{Mode: ModeWatch}
	settled  = ProfileState{Enrolment: Enrolment{SampleCount: 30, Settled: true}}
	enrolled = AccountState{Profile: settled.GetProgress()}

	baseThreshold = Progress{}.ComputeThreshold(Standard)

	clearMatch    = model.ScoreResult{Valid: true, Score: baseThreshold + 20}
	narrowMatch   = model.ScoreResult{Valid: true, Score: baseThreshold}
	nearMismatch  = model.ScoreResult{Valid: true, Score: baseThreshold - 0.01}
	farMismatch   = model.ScoreResult{Valid: true, Score: alertThreshold - 1}
	replayedMatch = model.ScoreResult{Valid: true, Score: baseThreshold + 20, Replayed: true}
)

// newEvidence is root's attempt with the profile's password and keys.
func newEvidence(profile ProfileState, score model.ScoreResult) Evidence {
	return Evidence{Service: "login", Privileged: true, HasSample: true, Profile: SlotView{Opened: true, SameKeys: true, State: profile, Score: score}}
}

func modify[T any](value T, edit func(*T)) T {
	edit(&value)
	return value
}

func withCode(evidence Evidence) Evidence {
	return modify(evidence, func(e *Evidence) { e.SecondFactor = true })
}

func withTOTP(evidence Evidence, outcome TOTPOutcome) Evidence {
	return modify(evidence, func(e *Evidence) { e.TOTP = TOTPResult{outcome, ScopeKnownPassword, 7} })
}

func TestDecideForEveryCombination(t *testing.T) {
	for flags := range 1 << 6 {
		enforced, opened, code, locked, relearning, paused := flags&1 != 0, flags&2 != 0, flags&4 != 0, flags&8 != 0, flags&16 != 0, flags&32 != 0
		for _, score := range []model.ScoreResult{{}, nearMismatch, narrowMatch, replayedMatch, {Valid: true, Score: math.NaN()}} {
			rule, state, profile := watch, AccountState{Lockout: LockoutState{Locked: locked}}, ProfileState{}
			if enforced {
				rule = enforce
			}
			if paused {
				state.PausedUntil = now.Add(time.Hour)
			}
			if relearning {
				profile.RelearnUntil = now.Add(time.Hour)
			}
			evidence := newEvidence(profile, score)
			if evidence.SecondFactor = code; !opened {
				evidence.Profile = SlotView{}
			}
			d := Decide(rule, state, evidence, now)

			recognised := opened && !locked && score == narrowMatch
			if proceeds := !enforced || code || recognised || paused; proceeds != (d.Answer == Proceed) {
				t.Errorf("flags %06b, %+v: decision is %+v", flags, score, d)
			}
			if d.Answer != Proceed && (d.Answer == RefuseRhythm) != opened {
				t.Errorf("flags %06b, %+v: pam_faillock must count wrong passwords and nothing else; decision is %+v", flags, score, d)
			}
			if counted := d.Answer == RefuseRhythm && !locked && score.Valid; counted != (d.State.Lockout.ConsecutiveFailures == 1) || counted && d.Persist != PersistSync {
				t.Errorf("flags %06b, %+v: only a scored sample of the right password counts, before the reply; decision is %+v", flags, score, d)
			}
			if enforced && locked && (d.Verdict != NoEvidence || d.RecordScore) {
				t.Errorf("flags %06b, %+v: a locked account must reveal no verdict; decision is %+v", flags, score, d)
			}
		}
	}
}

func TestDecideBasisCauseAndEffects(t *testing.T) {
	type result struct {
		basis        Basis
		cause        Cause
		persist      PersistMode
		noticeRaised bool
	}
	untyped := Evidence{Service: "sudo", Privileged: true, Profile: SlotView{Opened: true, State: settled}, Cause: CauseNothingTyped}
	awaitingSample := SlotView{Opened: true, State: ProfileState{RelearnUntil: now.Add(time.Hour)}}
	locked := modify(enrolled, func(s *AccountState) { s.Lockout.Locked = true })
	lastTry := modify(enrolled, func(s *AccountState) { s.Lockout.ConsecutiveFailures = 4 })
	pausedUntil := func(end time.Time) AccountState {
		return modify(enrolled, func(s *AccountState) { s.PausedUntil = end })
	}
	for name, c := range map[string]struct {
		rule     Rule
		state    AccountState
		evidence Evidence
		expected result
	}{
		"zero values":             {Rule{}, AccountState{}, Evidence{}, result{BasisUnknownPassword, CauseUnknownPassword, PersistNone, false}},
		"match":                   {enforce, enrolled, newEvidence(settled, narrowMatch), result{BasisMatch, CauseMatch, PersistWithUpdate, false}},
		"mismatch":                {enforce, enrolled, newEvidence(settled, farMismatch), result{BasisMismatch, CauseMismatch, PersistSync, false}},
		"mismatch that locks":     {enforce, lastTry, newEvidence(settled, nearMismatch), result{BasisMismatch, CauseMismatch, PersistSync, true}},
		"replay":                  {enforce, enrolled, newEvidence(settled, replayedMatch), result{BasisMismatch, CauseReplay, PersistSync, true}},
		"unscored sample":         {enforce, enrolled, newEvidence(settled, model.ScoreResult{}), result{BasisNoEvidence, CauseTooFewTimings, PersistNone, false}},
		"no keystrokes":           {enforce, enrolled, untyped, result{BasisNoEvidence, CauseNothingTyped, PersistNone, false}},
		"locked":                  {enforce, locked, newEvidence(settled, clearMatch), result{BasisLocked, CauseLocked, PersistNone, false}},
		"code while locked":       {enforce, locked, withCode(untyped), result{BasisSecondFactor, CauseRecoveryCode, PersistSync, true}},
		"paused":                  {enforce, pausedUntil(now.Add(day)), newEvidence(settled, farMismatch), result{BasisPause, CausePaused, PersistAsync, false}},
		"pause over":              {enforce, pausedUntil(now), untyped, result{BasisNoEvidence, CauseNothingTyped, PersistSync, false}},
		"pause after a time step": {enforce, pausedUntil(now.AddDate(1, 0, 0)), untyped, result{BasisNoEvidence, CauseNothingTyped, PersistNone, false}},
		"new password":            {enforce, enrolled, Evidence{HasSample: true, Candidate: awaitingSample, Cause: CauseNoProfile}, result{BasisNoEvidence, CauseNoProfile, PersistNone, false}},
		"enrolling":               {enforce, enrolled, Evidence{Enrolling: true, HasSample: true, Candidate: awaitingSample}, result{BasisEnrolment, CauseEnrolment, PersistNone, false}},
		"enrolling, no keys":      {enforce, enrolled, Evidence{Enrolling: true, Candidate: awaitingSample, Cause: CauseStale}, result{BasisNoEvidence, CauseStale, PersistNone, false}},
		"enrolling when settled":  {enforce, enrolled, modify(newEvidence(settled, nearMismatch), func(e *Evidence) { e.Enrolling = true }), result{BasisMismatch, CauseMismatch, PersistSync, false}},
		"pause, new password":     {enforce, pausedUntil(now.Add(day)), Evidence{}, result{BasisPause, CausePaused, PersistNone, false}},
		"TOTP":                    {enforce, locked, withTOTP(withCode(untyped), TOTPAccepted), result{BasisSecondFactor, CauseTOTP, PersistSync, false}},
		"wrong TOTP, match":       {enforce, enrolled, withTOTP(newEvidence(settled, clearMatch), TOTPWrong), result{BasisWrongTOTP, CauseWrongTOTP, PersistSync, false}},
		"throttled TOTP":          {enforce, enrolled, withTOTP(untyped, TOTPThrottled), result{BasisWrongTOTP, CauseTOTPThrottled, PersistSync, false}},
		"wrong TOTP and password": {enforce, enrolled, withTOTP(Evidence{}, TOTPWrong), result{BasisUnknownPassword, CauseUnknownPassword, PersistSync, false}},
		"renamed owner":           {Rule{Unconfirmed: true}, enrolled, untyped, result{BasisNoEvidence, CauseNothingTyped, PersistNone, false}},
		"new person on the uid":   {Rule{Unconfirmed: true}, enrolled, Evidence{}, result{BasisOtherPerson, CauseOtherPerson, PersistNone, false}},
		"watching, near mismatch": {watch, enrolled, newEvidence(settled, nearMismatch), result{BasisNotEnforced, CauseMismatch, PersistAsync, false}},
		"watching, far mismatch":  {watch, enrolled, newEvidence(settled, farMismatch), result{BasisNotEnforced, CauseMismatch, PersistAsync, true}},
		"learning, far mismatch":  {watch, AccountState{}, newEvidence(ProfileState{}, farMismatch), result{BasisNotEnforced, CauseMismatch, PersistAsync, false}},
		"watching, no keystrokes": {watch, enrolled, untyped, result{BasisNotEnforced, CauseNothingTyped, PersistAsync, false}},
	} {
		d := Decide(c.rule, c.state, c.evidence, now)
		if actual := (result{d.Basis, d.Cause, d.Persist, d.NoticeRaised}); actual != c.expected || d.Cause.Error() == "" {
			t.Errorf("%s: result is %+v, expected %+v", name, actual, c.expected)
		}
	}
}

func TestDecideLeavesItsInputUnchanged(t *testing.T) {
	newState := func() AccountState {
		return AccountState{Recent: make([]Outcome, 1, 8), UnscoredServices: map[string]time.Time{"old": now.AddDate(-1, 0, 0)}}
	}
	state := newState()
	Decide(watch, state, newEvidence(settled, clearMatch), now)
	Decide(watch, state, Evidence{Service: "su", Privileged: true, Profile: SlotView{Opened: true}}, now)
	if !reflect.DeepEqual(state, newState()) || state.Recent[:2][1].Match {
		t.Errorf("the state became %+v", state)
	}
}

func TestLockout(t *testing.T) {
	// countUntilLocked makes mismatches an interval apart, with a match after each runLength of them.
	countUntilLocked := func(runLength int, interval time.Duration) int {
		state := enrolled
		for count := 1; count <= 1000; count++ {
			at := now.Add(time.Duration(count) * interval)
			if state = Decide(enforce, state, newEvidence(settled, nearMismatch), at).State; state.Lockout.Locked {
				return count
			}
			if count%runLength == 0 {
				state = Decide(enforce, state, newEvidence(settled, clearMatch), at).State
			}
		}
		return 0
	}
	for name, c := range map[string]struct{ actual, expected int }{
		"in a row":                     {countUntilLocked(99, 0), 5},
		"in a row, weeks apart":        {countUntilLocked(99, 500*time.Hour), 5},
		"four between each two logins": {countUntilLocked(4, time.Minute), 20},
		"no faster than they drain":    {countUntilLocked(1, 3*time.Hour), 0},
		"with the clock a little back": {countUntilLocked(1, -54*time.Hour), 20},
		"with the clock going back":    {countUntilLocked(1, -1000*time.Hour), 20},
	} {
		if c.actual != c.expected {
			t.Errorf("%s: locked after %d, expected %d", name, c.actual, c.expected)
		}
	}
}

func TestNotice(t *testing.T) {
	// m is a mismatch, M a final one, + a match, c a code, t a display on a terminal, and . two minutes.
	for events, expected := range map[string][2]int{
		"mmm+.": {0, 0}, "mm.": {2, 0}, "mm.+": {2, 0}, "mm.m+.": {2, 0}, "mM+": {2, 0},
		"mmc.": {0, 1}, "m.cc": {1, 2}, "Mc+t": {0, 0}, "Mmt.": {1, 0}, "m+m+m+.": {0, 0},
	} {
		n, at := Notice{}, now
		for _, event := range events {
			switch at = at.Add(10 * time.Second); event {
			case 'm', 'M':
				n = n.recordMismatch(at, event == 'M')
			case '+':
				n = n.recordMatch(at)
			case 'c':
				n = n.recordCode(at)
			case 't':
				n = PlanLoginMessage(enforce, AccountState{Notice: n}, newEvidence(settled, clearMatch), Decision{Verdict: Match}, 10).State.Notice
			case '.':
				at = at.Add(2 * time.Minute)
			}
		}
		if n = n.Advance(at); [2]int{n.MismatchCount, n.CodeCount} != expected || n.IsRaised() == n.Since.IsZero() {
			t.Errorf("%s: notice is %+v, expected %v", events, n, expected)
		}
	}
}

func TestPlanLoginMessage(t *testing.T) {
	state, match := AccountState{Notice: Notice{CodeCount: 1}}, newEvidence(settled, clearMatch)
	for name, c := range map[string]struct {
		rule                    Rule
		evidence                Evidence
		codeCount               int
		shown, cleared, warning bool
	}{
		"terminal":              {enforce, match, 3, true, true, false},
		"two codes":             {enforce, match, 2, true, true, true},
		"no codes, watching":    {watch, match, 0, true, true, false},
		"greeter":               {enforce, modify(match, func(e *Evidence) { e.Service = "gdm-password" }), 3, true, false, false},
		"locker":                {enforce, modify(match, func(e *Evidence) { e.Privileged = false }), 0, false, false, false},
		"second factor":         {enforce, withCode(match), 2, false, false, true},
		"mismatch while paused": {watch, newEvidence(settled, nearMismatch), 3, false, false, false},
	} {
		m := PlanLoginMessage(c.rule, state, c.evidence, Decide(c.rule, state, c.evidence, now), c.codeCount)
		if m.Notice.IsRaised() != c.shown || m.State.Notice.IsRaised() == c.cleared || m.WarnLowCodes != c.warning {
			t.Errorf("%s: message is %+v", name, m)
		}
	}
}

func TestPauseSurvivesOnlyBriefClockErrors(t *testing.T) {
	for _, c := range []struct {
		offsets []time.Duration // of attempts, from the start of a pause of one week
		paused  bool            // at its start, afterwards
	}{
		{[]time.Duration{365 * day}, true},
		{[]time.Duration{-3650 * day}, true},
		{[]time.Duration{8 * day}, false},
		{[]time.Duration{365 * day, 366 * day, 367 * day}, false},
	} {
		state := AccountState{PausedUntil: now.Add(7 * day)}
		for _, offset := range c.offsets {
			d := Decide(enforce, state, Evidence{}, now.Add(offset))
			if state = d.State; d.Answer == Proceed {
				t.Errorf("%v: the pause admitted an attempt at %v", c.offsets, offset)
			}
		}
		if state.IsPaused(now) != c.paused {
			t.Errorf("%v: IsPaused is %t", c.offsets, !c.paused)
		}
	}
}
