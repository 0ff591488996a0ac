package policy

import (
	"testing"

	"keytempo/config"
)

func TestMayUseScreenStrokes(t *testing.T) {
	const alice, bob, greeterUID = 1000, 1001, 120
	var (
		greeter, lockScreen = Screen{Greeter: true, UID: greeterUID}, Screen{UID: alice}

		systemService  = Caller{Privileged: true}
		rootInGreeter  = Caller{Privileged: true, SessionUID: new(uint32(greeterUID))}
		rootInSession  = Caller{Privileged: true, SessionUID: new(uint32(alice))}
		setuidProgram  = Caller{Privileged: true, Setuid: true, SessionUID: new(uint32(alice))}
		aliceInSession = Caller{UID: alice, SessionUID: new(uint32(alice))}
		bobInSession   = Caller{UID: bob, SessionUID: new(uint32(bob))}
	)
	for _, c := range []struct {
		name       string
		screen     Screen
		caller     Caller
		service    string
		accountUID uint32
		expected   bool
	}{
		{"a display manager at its greeter", greeter, systemService, "sddm", alice, true},
		{"an unknown greeter in its own session", greeter, rootInGreeter, "other", alice, true},
		{"another system service at a greeter", greeter, systemService, "cups", alice, false},
		{"a user who names a display manager's service", greeter, aliceInSession, "sddm", alice, false},
		{"the user's locker", lockScreen, aliceInSession, "kde", alice, true},
		{"GDM's worker in the user's session", lockScreen, rootInSession, "gdm-password", alice, true},
		{"GDM's worker outside it", lockScreen, systemService, "gdm-password", alice, true},
		{"another account at the lock screen", lockScreen, rootInSession, "gdm-password", bob, false},
		{"another user's locker", lockScreen, bobInSession, "kde", bob, false},
		{"another system service at a lock screen", lockScreen, systemService, "cups", alice, false},
		{"sudo that root started", lockScreen, rootInSession, "sudo", alice, false},
		{"polkit", lockScreen, rootInSession, "Polkit-1", alice, false},
		{"any setuid program", lockScreen, setuidProgram, "doas", alice, false},
	} {
		if actual := MayUseScreenStrokes(config.Default(), c.screen, 1, c.caller, c.service, c.accountUID); actual != c.expected {
			t.Errorf("%s: the result is %t, expected %t", c.name, actual, c.expected)
		}
	}
	if MayUseScreenStrokes(config.Default(), greeter, 2, systemService, "sddm", alice) {
		t.Error("a display manager may use the strokes although two seats show a screen")
	}
}
