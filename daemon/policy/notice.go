package policy

import (
	"slices"
	"time"
)

const (
	// RetryWindow is how soon after a mismatch an owner tries again. Mismatches that
	// no match follows within it were abandoned, and raise the notice.
	RetryWindow = time.Minute
	// LowCodeCount is the number of recovery codes at which the owner is warned.
	LowCodeCount = 2
)

// A Notice is what the owner has not yet been shown. The zero value is nothing.
type Notice struct {
	Since           time.Time `json:"since,omitzero"`
	MismatchCount   int       `json:"misses,omitempty"`       // the right password in another rhythm
	CodeCount       int       `json:"codes,omitempty"`        // recovery codes redeemed
	TOTPChangeCount int       `json:"totp_changes,omitempty"` // authenticators added or removed

	// Mismatches that may still turn out to be the owner's own retries.
	PendingCount    int       `json:"run,omitempty"`
	LastPendingTime time.Time `json:"run_ended,omitzero"`
}

// IsRaised reports whether there is anything to show.
func (n Notice) IsRaised() bool { return n.countEvents() > 0 }

func (n Notice) countEvents() int { return n.MismatchCount + n.CodeCount + n.TOTPChangeCount }

// Advance returns the notice at now, with abandoned mismatches raised.
func (n Notice) Advance(now time.Time) Notice {
	if n.PendingCount > 0 && now.Sub(n.LastPendingTime).Abs() > RetryWindow {
		return n.raisePending()
	}
	return n
}

// recordMismatch adds a pending mismatch. If no retry can follow it, because it
// was admitted or locked the account, final is true and the notice is raised at once.
func (n Notice) recordMismatch(now time.Time, final bool) Notice {
	n = n.Advance(now)
	n.PendingCount, n.LastPendingTime = n.PendingCount+1, now
	if final {
		return n.raisePending()
	}
	return n
}

// recordMatch attributes the pending mismatches to the owner.
func (n Notice) recordMatch(now time.Time) Notice {
	n = n.Advance(now)
	n.PendingCount, n.LastPendingTime = 0, time.Time{}
	return n
}

// recordCode counts a redeemed recovery code, which clears pending mismatches as a match does.
func (n Notice) recordCode(now time.Time) Notice {
	n = n.recordMatch(now).startAt(now)
	n.CodeCount++
	return n
}

func (n Notice) raisePending() Notice {
	n = n.startAt(n.LastPendingTime)
	n.MismatchCount, n.PendingCount, n.LastPendingTime = n.MismatchCount+n.PendingCount, 0, time.Time{}
	return n
}

func (n Notice) startAt(since time.Time) Notice {
	if !n.IsRaised() {
		n.Since = since
	}
	return n
}

// A LoginMessage is what a successful login is shown.
type LoginMessage struct {
	Notice       Notice // the zero value if none is shown
	WarnLowCodes bool
	State        AccountState // the account's next state
}

// terminalServices leave their messages on the screen. A greeter only flashes them.
var terminalServices = []string{"login", "sudo", "sudo-i", "su", "su-l"}

// PlanLoginMessage selects the message for a login that succeeded with decision,
// and whose host can show one. codeCount is the number of unspent recovery codes.
func PlanLoginMessage(rule Rule, state AccountState, evidence Evidence, decision Decision, codeCount int) LoginMessage {
	message := LoginMessage{State: state}
	if !evidence.Privileged {
		return message // lockers drop messages
	}
	message.WarnLowCodes = rule.IsEnforced() && codeCount <= LowCodeCount
	// Anyone but a match may be the person that the notice is about.
	if decision.Verdict == Match && !evidence.SecondFactor && state.Notice.IsRaised() {
		message.Notice = state.Notice
		if slices.Contains(terminalServices, evidence.Service) {
			message.State.Notice = Notice{PendingCount: state.Notice.PendingCount, LastPendingTime: state.Notice.LastPendingTime}
		}
	}
	return message
}
