// Package policy holds every rule: who may start an attempt, what a result does
// to an account, what a login teaches, and when an account can be enforced.
//
// It is pure. It does no I/O, takes the time as an argument, and returns the next
// state instead of changing its input. The daemon, replay, eval, report and try
// all execute its results.
package policy

import "time"

// A Mode is what happens to a login whose rhythm does not match.
type Mode uint8

// The modes. The zero value refuses.
const (
	ModeEnforce Mode = iota
	ModeWatch
)

// A Rule is how one service treats one account.
type Rule struct {
	Mode       Mode
	Strictness Strictness
	// Exempt means that keytempo stays out of the service.
	Exempt bool
	// Unconfirmed means that the enforced account had this user's uid or name before
	// they changed, so the user may be another person.
	Unconfirmed bool
	// LookBack means that strokes from before the prompt count.
	LookBack bool
	// RelearnPeriod is how long a new password's profile learns from every accepted login.
	RelearnPeriod time.Duration
}

// IsEnforced reports whether a mismatch is refused.
func (r Rule) IsEnforced() bool { return r.Mode == ModeEnforce }

// Settings are the admin's choices. config.Config implements the interface.
type Settings interface {
	Exempts(service string) bool
	LooksBack(service string) bool
	ForbidsLookBack(service string) bool
	GetRelearnPeriod() time.Duration
}

// ResolveRule returns the rule for a service and an account that is enforced or not.
func ResolveRule(settings Settings, service string, enforced bool) Rule {
	rule := Rule{Exempt: settings.Exempts(service), LookBack: settings.LooksBack(service), RelearnPeriod: settings.GetRelearnPeriod()}
	if !enforced {
		rule.Mode = ModeWatch
	}
	return rule
}

// A State is an account's stage, as status and the journal name it.
type State string

// The states, in the order in which an account passes through them.
const (
	Learning  State = "learning"
	Watching  State = "watching"
	Enforcing State = "enforcing"
)

// ResolveState returns an account's stage.
func ResolveState(enforced, settled bool) State {
	switch {
	case enforced:
		return Enforcing
	case settled:
		return Watching
	}
	return Learning
}
