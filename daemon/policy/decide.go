package policy

import (
	"cmp"
	"time"
)

// An Answer is what the PAM module is told. The numbers are part of the bus
// interface. The zero value refuses.
type Answer uint32

const (
	// RefusePassword is to fail like any wrong password.
	RefusePassword Answer = iota
	// RefuseRhythm is for the known password, and is not to count toward pam_faillock.
	RefuseRhythm
	// Proceed leaves the login to the rest of the stack.
	Proceed
	// ProceedWithoutPrompts also forbids later modules to ask for a secret. The answer
	// rests on the entry not being the enforced account's password, and a second entry might be.
	ProceedWithoutPrompts
)

// Proceeds reports whether the login goes on.
func (a Answer) Proceeds() bool { return a == Proceed || a == ProceedWithoutPrompts }

// A Basis is the rule that settled a decision. Its value is the journal's KEYTEMPO_BASIS.
type Basis string

// Bases on which a login proceeds.
const (
	BasisNotEnforced  Basis = "not-enforced"
	BasisExempt       Basis = "exempt"
	BasisSecondFactor Basis = "second-factor"
	BasisPause        Basis = "pause"
	BasisMatch        Basis = "match"
	BasisEnrolment    Basis = "enrolment"
	BasisOtherPerson  Basis = "other-person"
)

// Bases on which a login is refused.
const (
	BasisUnknownPassword Basis = "unknown-password"
	BasisWrongTOTP       Basis = "wrong-totp"
	BasisLocked          Basis = "locked"
	BasisMismatch        Basis = "mismatch"
	BasisNoEvidence      Basis = "no-evidence"
)

// A PersistMode is how soon a changed state must be on disk.
type PersistMode uint8

// The modes, least urgent first.
const (
	PersistNone PersistMode = iota
	// PersistWithUpdate is for a match, so that Commit need not wait for a write.
	PersistWithUpdate
	// PersistAsync is for a change whose loss gains an impostor nothing.
	PersistAsync
	// PersistSync is for a change that must be on disk before the reply.
	PersistSync
)

// A Decision is the answer to an attempt, and all that follows from it.
type Decision struct {
	Answer  Answer
	Basis   Basis
	Cause   Cause
	Verdict Verdict

	State        AccountState // the account's next state
	Persist      PersistMode
	NoticeRaised bool // State has notice events that the previous state lacked
	RecordScore  bool // the attempt belongs in the history that "keytempo report" shows
}

// Decide answers an attempt. For an enforced account, whatever passes is what an
// impostor will do, so every path but a match ends at a second factor.
func Decide(rule Rule, state AccountState, evidence Evidence, now time.Time) Decision {
	d := Decision{State: state}
	// A locked account keeps and logs no verdict, or an impostor could try without limit.
	locked := rule.IsEnforced() && state.Lockout.Locked
	threshold := evidence.selectSlot().State.GetProgress().ComputeThreshold(rule.Strictness)
	required := threshold
	if rule.IsEnforced() {
		// Attempts are not independent: earlier mismatches are evidence against this one.
		required += levels[rule.Strictness].debtWeight * max(state.Lockout.Debt, 0)
	}
	// Nor does a wrong code, or it would be a way to be scored without a mismatch counting.
	if !locked && (evidence.TOTP.Outcome == TOTPAbsent || evidence.SecondFactor) {
		d.Verdict = classifyAt(evidence.GetScore(), required)
	}
	d.Answer, d.Basis, d.Cause = selectAnswer(rule, state, evidence, d.Verdict, now)
	if d.Cause == CauseMismatch && isRejectedReplay(evidence.GetScore(), threshold) {
		d.Cause = CauseReplay
	}
	d.RecordScore = evidence.isPasswordKnown() && (d.Verdict != NoEvidence || state.Profile.Settled && !locked)

	d.Persist = d.advanceState(rule, evidence, threshold, now)
	if d.State.expirePause(now) {
		d.Persist = PersistSync
	}
	d.NoticeRaised = d.State.Notice.countEvents() > state.Notice.countEvents()
	return d
}

func selectAnswer(rule Rule, state AccountState, evidence Evidence, verdict Verdict, now time.Time) (Answer, Basis, Cause) {
	cause := explainVerdict(evidence, verdict)
	switch {
	case !rule.IsEnforced():
		return Proceed, BasisNotEnforced, cause
	case evidence.SecondFactor && evidence.TOTP.Outcome == TOTPAccepted:
		return Proceed, BasisSecondFactor, CauseTOTP
	case evidence.SecondFactor:
		return Proceed, BasisSecondFactor, CauseRecoveryCode
	case rule.Unconfirmed && !evidence.isPasswordKnown() && !evidence.EmptyEntry:
		return ProceedWithoutPrompts, BasisOtherPerson, CauseOtherPerson
	case state.IsPaused(now):
		return Proceed, BasisPause, CausePaused
	case evidence.Enrolling && evidence.HasSample && evidence.TOTP.Outcome == TOTPAbsent &&
		(!evidence.Profile.SameKeys || !evidence.Profile.State.Enrolment.Settled):
		return Proceed, BasisEnrolment, CauseEnrolment
	case !evidence.isPasswordKnown():
		return RefusePassword, BasisUnknownPassword, CauseUnknownPassword
	case evidence.TOTP.Outcome == TOTPWrong:
		return RefuseRhythm, BasisWrongTOTP, CauseWrongTOTP
	case evidence.TOTP.Outcome == TOTPThrottled:
		return RefuseRhythm, BasisWrongTOTP, CauseTOTPThrottled
	case state.Lockout.Locked:
		return RefuseRhythm, BasisLocked, CauseLocked
	case verdict == Match:
		return Proceed, BasisMatch, cause
	case verdict == Mismatch:
		return RefuseRhythm, BasisMismatch, cause
	}
	return RefuseRhythm, BasisNoEvidence, cause
}

func explainVerdict(evidence Evidence, verdict Verdict) Cause {
	switch verdict {
	case Match:
		return CauseMatch
	case Mismatch:
		return CauseMismatch
	default:
		return cmp.Or(evidence.Cause, CauseTooFewTimings)
	}
}

// advanceState enters the attempt in d.State.
func (d *Decision) advanceState(rule Rule, evidence Evidence, threshold float64, now time.Time) PersistMode {
	state := &d.State
	if d.Basis == BasisSecondFactor {
		*state = RedeemSecondFactor(*state, evidence.TOTP, now)
		state.Grant = Grant{now, true, evidence.SessionID, evidence.PID}
		return PersistSync
	}
	if evidence.TOTP.Outcome != TOTPAbsent {
		state.TOTP = state.TOTP.Record(evidence.TOTP, now)
		return PersistSync
	}
	if d.Verdict == NoEvidence {
		changed := false
		if !rule.IsEnforced() && evidence.isPasswordKnown() && !evidence.HasSample && evidence.Privileged {
			*state, changed = state.RecordUnscoredService(evidence.Service, now)
		}
		if changed {
			return PersistAsync
		}
		return PersistNone
	}

	state.appendOutcome(Outcome{Time: now.UTC().Truncate(time.Second), Service: evidence.Service, Match: d.Verdict == Match})
	switch {
	case d.Basis == BasisMismatch:
		state.Lockout.recordMismatch(threshold-evidence.GetScore().Score, rule.Strictness, now)
		state.Notice = state.Notice.recordMismatch(now, state.Lockout.Locked || d.Cause == CauseReplay)
		return PersistSync
	case d.Verdict == Match:
		state.Lockout.recordMatch(now)
		state.Notice = state.Notice.recordMatch(now)
		if !rule.IsEnforced() && evidence.selectSlot().State.Enrolment.Settled {
			state.Grant = Grant{now, false, evidence.SessionID, evidence.PID}
		}
		return PersistWithUpdate
	case !rule.IsEnforced() && state.Profile.Settled && IsFarMismatch(evidence.GetScore()):
		state.Notice = state.Notice.recordMismatch(now, true)
	}
	return PersistAsync
}

// RedeemSecondFactor returns the state after a valid second factor, in which no
// mismatch is outstanding. Unless totp is accepted, it was a recovery code, which
// raises the notice.
func RedeemSecondFactor(state AccountState, totp TOTPResult, now time.Time) AccountState {
	state.Lockout, state.TOTP = LockoutState{}, state.TOTP.Record(totp, now)
	if totp.Outcome == TOTPAccepted {
		state.Notice = state.Notice.recordMatch(now)
	} else {
		state.Notice, state.TOTP.Failures = state.Notice.recordCode(now), nil
	}
	return state
}
