package policy

import "time"

// GrantTTL is how long a login's proof serves commands in the same session.
const GrantTTL = 10 * time.Minute

// A Grant records the last login that proved its user to be the owner: by a second
// factor or, for an account that is not enforced, by a match. The zero value covers nobody.
type Grant struct {
	Time         time.Time `json:"time"`
	SecondFactor bool      `json:"second_factor"`
	// SessionID is the logind session of the process that authenticated. If it had none
	// yet, as with login and greeters, PID becomes the leader of the session that it opens.
	SessionID string `json:"session,omitempty"`
	PID       uint32 `json:"pid"`
}

func (g Grant) coversCaller(caller Caller, now time.Time) bool {
	if age := now.Sub(g.Time); age < 0 || age > GrantTTL {
		return false
	}
	if g.SessionID != "" {
		return caller.Privileged || caller.SessionID == g.SessionID
	}
	return caller.Privileged || caller.SessionLeader != 0 && caller.SessionLeader == g.PID
}

// An Enroller is a "keytempo enroll" process that is about to start an attempt.
// The zero value is none.
type Enroller struct {
	UID, PID uint32
	Time     time.Time
}

// IsCaller reports whether the enroller is the caller of an attempt that began at
// beginTime. The uid must match because a pid survives an exec of sudo, and the
// time must be short so that no other process can get the pid.
func (e Enroller) IsCaller(caller Caller, beginTime time.Time) bool {
	const ttl = 10 * time.Second
	return e.PID != 0 && e.PID == caller.PID && e.UID == caller.UID && beginTime.Sub(e.Time).Abs() <= ttl
}

// AuthorizeEnrolment reports whether caller may run "keytempo enroll". Root always
// may, but without a grant its attempts are verified as any login is.
func AuthorizeEnrolment(caller Caller, enforced bool, state AccountState, now time.Time) bool {
	return caller.Privileged || enforced && MayEnrol(state, caller, now)
}

// RedeemCommandFactor returns the state after caller gave a command a valid second
// factor. It grants what a login does, so that spending the last code locks nobody out.
func RedeemCommandFactor(state AccountState, caller Caller, totp TOTPResult, now time.Time) AccountState {
	state = RedeemSecondFactor(state, totp, now)
	state.Grant = Grant{now, true, caller.SessionID, caller.PID}
	return state
}

// MayEnrol reports whether the caller's "keytempo enroll" teaches a new profile of an
// enforced account without a second factor at each prompt.
func MayEnrol(state AccountState, caller Caller, now time.Time) bool {
	return state.Grant.SecondFactor && state.Grant.coversCaller(caller, now)
}
