package policy

import (
	"fmt"
	"regexp"
	"time"
)

// A Caller is what the bus and logind say about a process.
type Caller struct {
	UID        uint32
	Privileged bool    // root
	Setuid     bool    // su or sudo, started by another user than root
	SessionUID *uint32 // the user in whose session or service manager it runs, or nil
	Seat       string  // empty if it is at no seat

	PID uint32
	// SessionID and SessionLeader are of the logind session that it acts in, if any.
	SessionID     string
	SessionLeader uint32
}

// MayAccessAccount reports whether the caller may act for the account with accountUID.
func (c Caller) MayAccessAccount(accountUID uint32) bool { return c.Privileged || c.UID == accountUID }

// A Prompt is what the PAM module says about a login.
type Prompt struct {
	User, Service, TTY string
	Remote             bool // PAM_RHOST names another host
	Passwordless       bool // the account's password is empty
}

// MaxNameSize bounds the names in a Prompt, at LOGIN_NAME_MAX.
const MaxNameSize = 256

// HasOversizedName reports whether a name is longer than MaxNameSize.
func (p Prompt) HasOversizedName() bool {
	return max(len(p.User), len(p.Service), len(p.TTY)) > MaxNameSize
}

// An Authorization is whether, and how, an attempt starts.
type Authorization uint8

// The authorizations. With the Skip values the PAM module does not prompt.
const (
	Deny Authorization = iota
	SkipExempt
	SkipNotAtSeat
	SkipPasswordless
	// AllowWithoutKeyboards still prompts, so that a recovery code can be given.
	AllowWithoutKeyboards
	Allow
)

// AuthorizeAttempt decides whether caller may start an attempt on the account with accountUID.
func AuthorizeAttempt(rule Rule, caller Caller, prompt Prompt, accountUID uint32) Authorization {
	atSeat := caller.Seat != "" && !prompt.Remote
	switch {
	case !caller.MayAccessAccount(accountUID):
		return Deny
	case rule.Exempt:
		return SkipExempt
	case !caller.Privileged && caller.Seat == "":
		return Deny
	case !atSeat && rule.IsEnforced():
		return AllowWithoutKeyboards
	case !atSeat:
		return SkipNotAtSeat
	case prompt.Passwordless && !rule.IsEnforced():
		return SkipPasswordless
	}
	return Allow
}

// A Quota limits the attempts of one origin, so that no flood uses up another origin's share.
type Quota struct {
	Origin          string
	MaxOpenAttempts int
	// With a nonzero Interval, attempts are limited to Burst at once and then one per Interval.
	Interval time.Duration
	Burst    int
}

// Each open attempt holds one of root's bus connections, of which dbus-daemon allows 256.
const (
	maxOpenAttempts       = 16
	maxOpenSystemAttempts = 64
	maxOpenRemoteAttempts = 100 // sshd's default MaxStartups
)

// ResolveQuota returns the quota that an attempt counts against.
func ResolveQuota(caller Caller, prompt Prompt) Quota {
	switch {
	case !caller.Privileged:
		// Such a caller can skip the PAM module's fail delay.
		return Quota{Origin: fmt.Sprint("uid ", caller.UID), MaxOpenAttempts: maxOpenAttempts, Interval: time.Second, Burst: 10}
	case caller.SessionUID != nil: // sudo and su
		return Quota{Origin: fmt.Sprint("sessions of uid ", *caller.SessionUID), MaxOpenAttempts: maxOpenAttempts}
	case prompt.Remote:
		return Quota{Origin: "remote", MaxOpenAttempts: maxOpenRemoteAttempts}
	case IsVirtualConsole(prompt.TTY):
		return Quota{Origin: "console", MaxOpenAttempts: maxOpenAttempts}
	}
	return Quota{Origin: "system", MaxOpenAttempts: maxOpenSystemAttempts}
}

var virtualConsole = regexp.MustCompile(`^(/dev/)?tty[0-9]+$`)

// IsVirtualConsole reports whether a PAM_TTY names a virtual console.
func IsVirtualConsole(tty string) bool { return virtualConsole.MatchString(tty) }
