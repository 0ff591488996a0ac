// Package logind finds the seat of a caller. The seat is only a hint: the
// evidence is fresh strokes from its keyboards, which one attempt alone may claim.
package logind

import (
	"keytempo/daemon/policy"
	"keytempo/evdev"
)

const greeterClass = "greeter"

// A Request is what the bus and the PAM module say about a calling process.
type Request struct {
	UID, PID     uint32
	Privileged   bool
	Setuid       bool // the real uid is not root; with Privileged, that means su or sudo
	Service, TTY string
}

// A Session is a logind session.
type Session struct {
	ID             string
	UID, Leader    uint32
	Seat, Class    string
	Active, Remote bool
	Locked         bool // its desktop has set LockedHint
}

// A View is what logind returned for a process.
type View struct {
	Running bool    // logind is on the bus
	Session Session // the process's own; the zero value if it has none
	// SessionUID is the user in whose session or service manager the process runs,
	// or nil. A desktop's terminals run under the service manager, in no session.
	SessionUID *uint32
	// ActiveSessions has the active session of each seat.
	ActiveSessions []Session
}

// isConsoleLogin reports a request that needs no View. Only the first seat has
// virtual consoles, so login need not wait for logind, which any user can flood.
// Other services, such as GDM, name a console wherever they are.
func isConsoleLogin(r Request) bool {
	return r.Privileged && !r.Setuid && r.Service == "login" && policy.IsVirtualConsole(r.TTY)
}

// ResolveSession returns the session that a process at seat acts in, or the zero
// value. For a desktop's terminal, that is its user's active session there.
func ResolveSession(v View, seat string) Session {
	if v.Session.ID != "" || v.SessionUID == nil {
		return v.Session
	}
	for _, active := range v.ActiveSessions {
		if active.UID == *v.SessionUID && active.Seat == seat {
			return active
		}
	}
	return Session{}
}

// ResolveSeat returns the seat whose keyboards are evidence for the request, or "".
func ResolveSeat(r Request, v View) string {
	switch {
	case isConsoleLogin(r):
		return evdev.DefaultSeat
	case v.Session.Remote:
		return ""
	case v.SessionUID == nil:
		// A greeter authenticates before a session exists. But any job of any user can start su.
		userStarted := r.Setuid && !policy.IsVirtualConsole(r.TTY)
		if r.Privileged && (!userStarted || !v.Running) {
			return evdev.DefaultSeat
		}
		return ""
	case !r.Privileged && *v.SessionUID != r.UID:
		return ""
	case v.Session.Active && v.Session.Seat != "":
		return v.Session.Seat
	}
	for _, active := range v.ActiveSessions {
		// While a greeter is active on the user's seat, root in the user's session unlocks it.
		if active.UID == *v.SessionUID || r.Privileged && active.Class == greeterClass && active.Seat == v.Session.Seat {
			return active.Seat
		}
	}
	return ""
}
