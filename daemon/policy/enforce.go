package policy

import (
	"errors"
	"fmt"
	"time"
)

// MaxPauseDays is long enough for an arm in a cast. Beyond it, the admin can unenforce.
const MaxPauseDays = 60

// Why an account cannot be enforced, reset or paused.
var (
	ErrRoot            = errors.New("root is never enforced: it is the way back in for everyone else")
	ErrAlreadyEnforced = errors.New("it is enforced already")
	ErrNotEnforced     = errors.New("it is not enforced")
	ErrNotSettled      = errors.New("the rhythm has not settled yet")
	ErrChanging        = errors.New("the last login used another password or other keys than the profile's; log in again first")
	ErrIndistinct      = errors.New("too little of this typing differs from other people's, so the owner would often be refused. " +
		"A short password does that, and so does a keyboard or remapper that fixes, delays or batches key times")
	ErrTooManyMisses = errors.New("would have been refused")
	ErrResetEnforced = errors.New("it is enforced, and nobody could log in without its profile and codes; unenforce it first")
	ErrLastFactor    = errors.New(`it is the enforced account's last second factor; run "keytempo codes" first`)
	ErrPauseTooLong  = fmt.Errorf("a pause lasts %d days at most", MaxPauseDays)
)

// CheckEnforceable returns why the account with uid cannot be enforced, or nil.
func CheckEnforceable(uid uint32, enforced bool, state AccountState) error {
	matchCount, mismatchCount := state.CountRecent()
	switch {
	case uid == 0:
		return ErrRoot
	case enforced:
		return ErrAlreadyEnforced
	case state.Profile.SampleCount >= MinSamplesToSettle && state.Profile.isIndistinct():
		return ErrIndistinct
	case !state.Profile.Settled:
		return fmt.Errorf("%w (%d samples learned); go on logging in as usual", ErrNotSettled, state.CountSamples())
	case state.IsChanging():
		return ErrChanging
	case 2*mismatchCount > matchCount:
		return fmt.Errorf("%d of the last %d logins %w; if they were the owner's, reset the profile",
			mismatchCount, len(state.Recent), ErrTooManyMisses)
	}
	return nil
}

// StartEnforcement returns the state in which enforcement begins.
func StartEnforcement(state AccountState) AccountState {
	state.Lockout, state.PausedUntil, state.Grant = LockoutState{}, time.Time{}, Grant{}
	return state
}

// CheckResettable returns why an account's profile cannot be erased, or nil.
func CheckResettable(enforced bool) error {
	if enforced {
		return ErrResetEnforced
	}
	return nil
}

// A Change is something that an account's owner can do without root.
type Change uint8

// The changes.
const (
	ChangeCodes Change = iota
	StartPause
	EndPause
	ChangeTOTP
)

// AuthorizeChange reports whether caller must redeem a second factor for change.
// codeCount is the number of unspent recovery codes.
func AuthorizeChange(caller Caller, enforced bool, state AccountState, codeCount int, change Change, now time.Time) (needsFactor bool, err error) {
	switch {
	case !enforced && change != ChangeTOTP:
		return false, ErrNotEnforced
	case caller.Privileged, change == EndPause: // ending a pause only tightens enforcement
		return false, nil
	case !enforced: // after a matching login at the seat
		return !state.Grant.coversCaller(caller, now), nil
	case change == ChangeCodes && codeCount == 0: // spending the last code must not lock its owner out
		return !MayEnrol(state, caller, now), nil
	}
	return true, nil
}

// PlanTOTPChange returns the state after an authenticator is added or removed, in
// which the owner is told. Used steps stay, since the same secret may be added again.
func PlanTOTPChange(enforced bool, state AccountState, codeCount int, remove bool, now time.Time) (AccountState, error) {
	if remove && enforced && codeCount == 0 {
		return state, ErrLastFactor
	}
	state.TOTP.Failures, state.Notice = nil, state.Notice.startAt(now)
	state.Notice.TOTPChangeCount++
	return state, nil
}

// PlanPause returns the change and the PausedUntil for a pause of dayCount days. Zero ends a pause.
func PlanPause(dayCount uint32, now time.Time) (change Change, until time.Time, err error) {
	switch {
	case dayCount > MaxPauseDays:
		return StartPause, time.Time{}, ErrPauseTooLong
	case dayCount == 0:
		return EndPause, time.Time{}, nil
	}
	return StartPause, now.UTC().AddDate(0, 0, int(dayCount)).Truncate(time.Second), nil
}
