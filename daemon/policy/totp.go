package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// After freeTOTPFailures wrong codes, each further one blocks TOTP for totpDelayUnit
	// times the square of the excess, up to maxTOTPDelay (RFC 4226, section 7.3).
	freeTOTPFailures = 4
	totpDelayUnit    = 10 * time.Second
	maxTOTPDelay     = time.Hour
	// totpFailureTTL is how long after the last wrong code the count is forgotten.
	totpFailureTTL = day

	// maxUsedSteps is how many used time steps are remembered one by one. A single
	// "last step" would block every code after the clock had once run ahead.
	maxUsedSteps = 32
	// unknownPasswordScopeCount bounds the record's size.
	unknownPasswordScopeCount = 64
)

// A TOTPScope is a counter of wrong codes. Guesses in one never block another, so
// that nobody without the password can block the owner's codes.
type TOTPScope string

const (
	// ScopeKnownPassword is for logins whose password opens the profile.
	ScopeKnownPassword TOTPScope = "login"
	// ScopeNewPassword is for those whose password opens only the candidate. The old
	// password must not block the new one.
	ScopeNewPassword TOTPScope = "candidate"
	// ScopeCommand is for commands, which take no password.
	ScopeCommand TOTPScope = "command"
)

// ResolveLoginScope returns the scope for a login's password. One that opens nothing
// may be new and right, so its guesses are throttled too, by keyDigest, which is one
// byte of a hash of the derived key.
func ResolveLoginScope(opensProfile, opensCandidate bool, keyDigest byte) TOTPScope {
	switch {
	case opensProfile:
		return ScopeKnownPassword
	case opensCandidate:
		return ScopeNewPassword
	}
	return TOTPScope(fmt.Sprint("password-", keyDigest%unknownPasswordScopeCount))
}

// A TOTPState is what single use and throttling need. The secret is not part of it.
type TOTPState struct {
	UsedSteps []int64 `json:"used_steps,omitempty"` // ascending
	// Every step up to MinStep counts as used.
	MinStep  int64                      `json:"min_step,omitzero"`
	Failures map[TOTPScope]TOTPFailures `json:"failures,omitempty"`
}

// TOTPFailures are the wrong codes of one scope since its last right one.
type TOTPFailures struct {
	Count    int       `json:"count"`
	LastTime time.Time `json:"last"`
}

// GetBlockedUntil returns when scope accepts a code again, or the zero time if it does now.
func (s TOTPState) GetBlockedUntil(scope TOTPScope, now time.Time) time.Time {
	failures := s.Failures[scope]
	excess := min(max(failures.Count-freeTOTPFailures, 0), 1000)
	delay := min(time.Duration(excess*excess)*totpDelayUnit, maxTOTPDelay)
	if now.Sub(failures.LastTime).Abs() >= delay {
		return time.Time{}
	}
	return failures.LastTime.Add(delay)
}

// GetTOTPBlockedUntil is GetBlockedUntil for the account's current password.
func (s AccountState) GetTOTPBlockedUntil(now time.Time) time.Time {
	return s.TOTP.GetBlockedUntil(ResolveLoginScope(!s.hasNewPassword(), true, 0), now)
}

// A TOTPOutcome classifies six digits that were offered as a code.
type TOTPOutcome uint8

// The outcomes.
const (
	TOTPAbsent TOTPOutcome = iota
	TOTPWrong              // or already used
	TOTPThrottled
	TOTPAccepted
)

// A TOTPResult is the outcome for one offered code.
type TOTPResult struct {
	Outcome TOTPOutcome
	Scope   TOTPScope
	Step    int64 // with TOTPAccepted
}

// CheckCode classifies a code that is valid for matchedSteps, which may be empty.
func (s TOTPState) CheckCode(scope TOTPScope, matchedSteps []int64, now time.Time) TOTPResult {
	if !s.GetBlockedUntil(scope, now).IsZero() {
		// A right code must not be told from a wrong one, so both extend the block.
		return TOTPResult{Outcome: TOTPThrottled, Scope: scope}
	}
	if len(matchedSteps) == 0 || slices.ContainsFunc(matchedSteps, s.isUsed) {
		return TOTPResult{Outcome: TOTPWrong, Scope: scope}
	}
	return TOTPResult{TOTPAccepted, scope, slices.Max(matchedSteps)}
}

func (s TOTPState) isUsed(step int64) bool {
	return step <= s.MinStep || slices.Contains(s.UsedSteps, step)
}

// Record returns the state after result.
func (s TOTPState) Record(result TOTPResult, now time.Time) TOTPState {
	if result.Outcome == TOTPAbsent {
		return s
	}
	failures := map[TOTPScope]TOTPFailures{}
	maps.Copy(failures, s.Failures)
	maps.DeleteFunc(failures, func(_ TOTPScope, f TOTPFailures) bool { return now.Sub(f.LastTime).Abs() > totpFailureTTL })
	if s.Failures = failures; result.Outcome != TOTPAccepted {
		failures[result.Scope] = TOTPFailures{failures[result.Scope].Count + 1, now}
		return s
	}
	delete(failures, result.Scope)
	s.UsedSteps = slices.Sorted(slices.Values(append(slices.Clone(s.UsedSteps), result.Step)))
	if len(s.UsedSteps) > maxUsedSteps {
		s.MinStep, s.UsedSteps = s.UsedSteps[0], s.UsedSteps[1:]
	}
	return s
}

// promoteCandidateScope gives the profile's scope the candidate's failures.
func (s TOTPState) promoteCandidateScope() TOTPState {
	failures, known := s.Failures[ScopeNewPassword]
	s.Failures = maps.Clone(s.Failures)
	delete(s.Failures, ScopeNewPassword)
	if delete(s.Failures, ScopeKnownPassword); known {
		s.Failures[ScopeKnownPassword] = failures
	}
	return s
}
