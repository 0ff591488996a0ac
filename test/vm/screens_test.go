//go:build vm

package vm

import (
	"strings"

	"keytempo/daemon/policy"
	"keytempo/test/typist"
)

// These steps make the calls of a lock screen and a greeter, in their order, against the real logind.

// testLockedSession has alice's own process collect the password, and then call PAM
// with a loopback PAM_RHOST.
func (s scenario) testLockedSession() {
	const setLockedHint = "busctl call org.freedesktop.login1 $(busctl get-property org.freedesktop.login1 /org/freedesktop/login1/seat/seat0 " +
		`org.freedesktop.login1.Seat ActiveSession | cut -d'"' -f4) org.freedesktop.login1.Session SetLockedHint b `
	s.runScript("echo 'auth include login' >/etc/pam.d/kde")
	s.writeFile("/home/alice/lock", `read -srp "locked:" p; echo "$p" | "$@"; echo status=$?`)
	runUnlockCommand := func(command string, keys typist.Script) string {
		s.typeCommand(". lock " + command)
		s.waitForScreen(`locked:$`)
		s.waitForOpenKeyboards("0")
		s.runScript(setLockedHint + "true")
		s.waitForOpenKeyboards("1")
		s.typeKeys(keys)
		screen := s.waitForScreen(commandFinished)
		s.runScript(setLockedHint + "false")
		s.waitForOpenKeyboards("0")
		return screen
	}
	unlockSession := func(keys typist.Script) bool {
		return strings.Contains(runUnlockCommand("/opt/pamclient -user alice -service kde -rhost localhost", keys), `"Status":0`)
	}
	s.assertMismatchAndClear(unlockSession(buildFastScript(password)))
	s.assertGenuineAdmitted(unlockSession)
	screen := runUnlockCommand("sudo -Sk true", s.nextGenuineScript(password))
	s.assertRefused(strings.Contains(screen, "status=0\n"), newNoEvidenceOutcome(policy.CauseNothingTyped))
}

// testGreeterSession has a system service call PAM after the password was typed, as SDDM does.
func (s scenario) testGreeterSession() {
	s.runScript(`useradd --system greeter
		for service in sddm cups; do echo 'auth include login' >/etc/pam.d/$service; done
		printf 'account required pam_permit.so\nauth required pam_permit.so\nsession required pam_systemd.so\n' >/etc/pam.d/greeter
		systemd-run --quiet --unit=greeter --uid=greeter -p PAMName=greeter -p TTYPath=/dev/tty7 -p StandardInput=tty \
			-E XDG_SESSION_CLASS=greeter -E XDG_SEAT=seat0 -E XDG_VTNR=7 sleep 1h`)
	s.Cleanup(func() { s.tryScript("chvt 1; systemctl stop greeter") })
	s.runScript("chvt 7")
	s.waitForOpenKeyboards("1")
	newLoginRunner := func(service string) func(typist.Script) bool {
		return func(keys typist.Script) bool {
			s.typeKeys(keys)
			output, _ := s.tryScript("/opt/pamclient -user alice -tty :0 -service " + service + " <<<" + password)
			return strings.Contains(output, `"Status":0`)
		}
	}
	s.assertMismatchAndClear(newLoginRunner("sddm")(buildFastScript(password)))
	s.assertGenuineAdmitted(newLoginRunner("sddm"))
	s.assertRefused(newLoginRunner("cups")(s.nextGenuineScript(password)), newNoEvidenceOutcome(policy.CauseNothingTyped))
	s.runScript("chvt 1")
	s.waitForOpenKeyboards("0")
}
