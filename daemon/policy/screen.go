package policy

import (
	"slices"
	"strings"
)

// A Screen is the greeter or the locked session that is active on a seat. While
// there is one, the daemon keeps the seat's strokes, because most greeters and lock
// screens start PAM after the first key or the last.
type Screen struct {
	Greeter bool   // otherwise it is a lock screen
	UID     uint32 // the owner of the session
}

// displayManagerServices authenticate as root, outside the session that shows the prompt.
var displayManagerServices = []string{"gdm-password", "greetd", "lightdm", "lxdm", "plasmalogin", "sddm"}

// MayUseScreenStrokes reports whether caller is the greeter or locker that owns screen, so
// that an attempt on the account with accountUID may use strokes from before its prompt.
// screenCount is the number of seats that show a screen.
func MayUseScreenStrokes(settings Settings, screen Screen, screenCount int, caller Caller, service string, accountUID uint32) bool {
	if caller.Setuid || settings.ForbidsLookBack(service) {
		return false
	}
	inSession := caller.SessionUID != nil && *caller.SessionUID == screen.UID
	// With several screens, a display manager's attempt may come from another seat's.
	isDisplayManager := screenCount == 1 && caller.Privileged && slices.Contains(displayManagerServices, strings.ToLower(service))
	if screen.Greeter {
		return isDisplayManager || inSession && caller.Privileged
	}
	return accountUID == screen.UID && (isDisplayManager || inSession)
}
