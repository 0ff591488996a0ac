//go:build vm

package vm

import (
	"encoding/json"
	"fmt"
	"strings"

	"keytempo/daemon/policy"
	"keytempo/test/typist"
	"keytempo/test/vm/guest"
)

// applyConfig replaces the settings, as the manual says to.
func (s scenario) applyConfig(settings string) {
	s.Helper()
	s.runScript(fmt.Sprintf(`reloads() { journalctl KEYTEMPO_EVENT=reloaded -o cat | wc -l; }
		before=$(reloads)
		echo '%s' >/etc/security/keytempo.toml
		systemctl reload keytempod
		while [ "$(reloads)" = "$before" ]; do sleep 0.1; done`, settings))
}

// runSudoWithDriver types at sudo's prompt on a keyboard that a program makes.
func (s scenario) runSudoWithDriver(driver string) func(typist.Script) bool {
	return func(keys typist.Script) bool {
		script, err := json.Marshal(keys)
		s.requireNoError(err)
		s.runScript("modprobe -a hid-generic " + driver)
		s.openSudoPrompt()
		if reply := s.sendRequest(guest.Request{Script: "/opt/agent " + driver, Input: script}); reply.Failure != "" {
			s.Fatalf("%s: %s", reply.Failure, reply.Output)
		}
		return s.waitForSudoResult()
	}
}

func (s scenario) testSoftwareKeyboards() {
	assertDriverRefused := func(driver string) {
		s.Helper()
		s.assertRefused(s.runSudoWithDriver(driver)(s.nextGenuineScript(password)), newNoEvidenceOutcome(policy.CauseSoftwareKeyboard))
	}
	s.assertGenuineAdmitted(s.runSudoWithDriver("uhid"))
	s.runScript("chmod g+w /dev/uhid")
	assertDriverRefused("uhid")
	s.applyConfig("allow_bluetooth_le = true")
	assertDriverRefused("uinput")
	s.assertGenuineAdmitted(s.runSudoWithDriver("uhid"))
	s.runScript("chmod g-w /dev/uhid")
	s.applyConfig("allow_bluetooth_le = false\nallow_remappers = true")
	assertDriverRefused("uhid")
	s.assertGenuineAdmitted(s.runSudoWithDriver("uinput"))
	s.applyConfig("")
}

func (s scenario) testLockers() {
	vlock := func(keys typist.Script) bool {
		s.typeCommand("vlock")
		s.waitForScreen(`(?i)press \[ENTER\] to unlock`)
		s.typeKeys(buildFastScript(""))
		s.waitForScreen(`Password:$`)
		s.typeKeys(keys)
		if strings.HasSuffix(s.waitForScreen(shellPrompt+`|Authentication failure`), "ready>") {
			return true
		}
		s.runScript("pkill -KILL vlock")
		s.waitForScreen(shellPrompt)
		return false
	}
	s.assertMismatchAndClear(vlock(buildFastScript(password)))
	s.assertGenuineAdmitted(vlock)

	// As i3lock and swaylock do it: the user's own process, password first.
	s.runScript(`echo 'auth include login' >/etc/pam.d/locker
		echo 'read -srp "locked:" p; echo "$p" | /opt/pamclient -user alice -service locker' >/home/alice/lock`)
	collectsFirst := func(keys typist.Script) bool {
		s.typeCommand(". lock")
		s.waitForScreen(`locked:$`)
		s.typeKeys(keys)
		return strings.Contains(s.waitForScreen(`"Status"(?s:.*)`+shellPrompt), `"Status":0`)
	}
	s.assertRefused(collectsFirst(s.nextGenuineScript(password)), newNoEvidenceOutcome(policy.CauseNothingTyped))
	s.applyConfig(`look_back_services = ["locker"]`)
	s.assertGenuineAdmitted(collectsFirst)
	s.applyConfig("")
	s.waitForOpenKeyboards("0")
}

// testUserCommands covers the commands that a user can run without root, for a code each.
func (s scenario) testUserCommands() {
	const asAlice = "runuser -u alice -- keytempo "
	s.issueCodes()
	code := s.takeCode()
	for _, denied := range []string{
		"echo aaaa-aaaa-aaaa-aaaa | " + asAlice + "pause",
		asAlice + "codes </dev/null",
		"echo " + code + " | runuser -u bob -- keytempo pause alice",
	} {
		if output, ok := s.tryScript(denied); ok {
			s.Errorf("%s: %s", denied, output)
		}
	}
	s.runScript("echo " + code + " | " + asAlice + "pause --days 1")
	if !s.runSudo(buildFastScript(password)) {
		s.Fatal("a pause did not let the password in")
	}
	s.runScript(asAlice + "pause --days 0")
	if output, ok := s.tryScript("echo " + code + " | " + asAlice + "codes"); ok {
		s.Fatalf("a spent code was accepted for new codes: %s", output)
	}
	s.codes = strings.Fields(s.runScript("echo " + s.takeCode() + " | " + asAlice + "codes 2>/dev/null"))
	if status := s.getStatus("alice"); status.CodesLeft != 10 || status.PausedUntil != 0 {
		s.Fatalf("got %+v", status)
	}

	// sudo asks for silence at its prompt, and not afterwards.
	s.assertGenuineAdmitted(s.runSudo)
	s.waitForScreen(`keytempo: since (?s:.*)spent`)
}

// testCallersOutsideSessions is for callers that logind puts in no session.
func (s scenario) testCallersOutsideSessions() {
	// As from a desktop's terminal, or tmux: under the user's service manager.
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.typeCommand("systemd-run --user -qt sudo -k whoami")
		s.waitForScreen(sudoPrompt)
		s.typeKeys(keys)
		return s.waitForSudoResult()
	})
	// As from another user's cron job, which could wait for the user's typing.
	_, admitted := s.tryScript("echo " + password + " | setpriv --reuid bob su alice -c true")
	s.assertRefused(admitted, newNoEvidenceOutcome(policy.CauseNotAtSeat))
}

// testTmux feeds sudo's terminal the password, with no keystroke.
func (s scenario) testTmux() {
	s.typeCommand("tmux new 'sudo -k whoami'")
	s.waitForScreen(`password for alice:`)
	// Not as an argument: the journal records runuser's command line.
	s.runScript("echo " + password + " >/home/alice/p; runuser -u alice -- tmux load-buffer /home/alice/p ';' paste-buffer")
	s.waitForScreen(sudoRefused)
	s.assertRefused(false, newNoEvidenceOutcome(policy.CauseNothingTyped))
	s.runScript("runuser -u alice -- tmux kill-server")
	s.waitForScreen(shellPrompt)
}

func (s scenario) testReadOnlyDisk() {
	const remount = "nsenter -t $(pidof keytempod) -m mount -o remount,bind,%s /var/lib/keytempo"
	s.issueCodes() // none can be issued on a read-only disk
	s.runScript(fmt.Sprintf(remount, "ro"))
	s.assertGenuineAdmitted(s.runSudo)
	s.waitUntil("journalctl -u keytempod -o cat | grep 'read-only file system'")
	s.runScript(fmt.Sprintf(remount, "rw"))
	s.assertGenuineAdmitted(s.runSudo)
}

// testDaemonRestart restarts the daemon under a prompt.
func (s scenario) testDaemonRestart() {
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.openLoginPrompt("alice")
		s.runScript("systemctl restart keytempod")
		s.typeKeys(buildFastScript(password))
		s.waitForScreen(`type that again.\nPassword:$`)
		s.typeKeys(keys)
		return s.waitForLoginResult()
	})
}
