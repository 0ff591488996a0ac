//go:build vm

package vm

import (
	"strings"
	"time"

	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/test/leak"
	"keytempo/test/typist"
)

// openKeyboards lists the daemon's event nodes, with the access that it has.
const openKeyboards = `find /proc/$(pidof keytempod)/fd -lname '/dev/input/*' -printf '%M %l\n'`

func (s scenario) waitForOpenKeyboards(count string) {
	s.Helper()
	s.waitUntil(`[ "$(` + openKeyboards + ` | wc -l)" = ` + count + ` ]`)
}

func (s scenario) testKeyboardDescriptors() {
	s.waitForOpenKeyboards("0")
	s.openSudoPrompt()
	// The machine also has a mouse, a power button and a speaker.
	if open := s.runScript(openKeyboards); !strings.HasPrefix(open, "lr-x") || strings.Contains(open, "\n") {
		s.Fatalf("expected one keyboard, read-only; got:\n%s", open)
	}
	s.typeControl("c")
	s.waitForScreen(shellPrompt)
	s.waitForOpenKeyboards("0")

	s.openSudoPrompt()
	s.runScript("pkill -KILL -x sudo")
	s.waitForOpenKeyboards("0")

	s.assertGenuineAdmitted(s.logInAsAlice)
	s.waitForOpenKeyboards("0")
}

func (s scenario) testKeyboardKinds() {
	// A keyboard plugged in at the prompt, where a held Backspace autorepeats.
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.openSudoPrompt()
		s.runMonitorCommand(`{"execute":"device_add","arguments":{"driver":"usb-kbd","id":"second"}}`)
		s.waitForOpenKeyboards("2")
		const held = 1500 * time.Millisecond
		s.typeKeys(typist.BuildSteadyScript("oops", 100*time.Millisecond).Concat(
			typist.Script{{Key: evdev.KeyBackspace, Down: true}, {Offset: held, Key: evdev.KeyBackspace}}))
		s.typeKeys(keys)
		admitted := s.waitForSudoResult()
		s.runMonitorCommand(`{"execute":"device_del","arguments":{"id":"second"}}`)
		return admitted
	})
	// And one that goes with a key down, as at suspend.
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.openSudoPrompt()
		s.runMonitorCommand(`{"execute":"device_add","arguments":{"driver":"usb-kbd","id":"lost"}}`)
		s.waitForOpenKeyboards("2")
		s.sendKey(evdev.KeyLeftCtrl, true)
		s.runMonitorCommand(`{"execute":"device_del","arguments":{"id":"lost"}}`)
		s.waitForOpenKeyboards("1")
		s.typeKeys(keys)
		return s.waitForSudoResult()
	})
	before := s.getStatus("alice")

	// A program that replays the genuine typist, on a device that claims to be hardware.
	s.assertRefused(s.runSudoWithDriver("uinput")(s.nextGenuineScript(password)), newNoEvidenceOutcome(policy.CauseSoftwareKeyboard))

	// The kernel's queue overruns while the daemon is stopped. Shift fills it
	// without typing anything.
	s.openSudoPrompt()
	s.runScript("systemctl kill --signal=STOP keytempod")
	s.typeKeys(buildFastScript(password[:5]).Concat(nil))
	for range 40 {
		s.typeChord(evdev.KeyLeftShift, evdev.KeyRightShift)
	}
	s.runScript("systemctl kill --signal=CONT keytempod")
	s.typeKeys(buildFastScript(password[5:]))
	s.assertRefused(s.waitForSudoResult(), newNoEvidenceOutcome(policy.CauseEventsDropped))

	// What was typed before a session switch is forgotten.
	s.openSudoPrompt()
	s.typeKeys(s.nextGenuineScript(password).Concat(nil))
	s.runScript("chvt 2; sleep 1; chvt 1; sleep 1")
	s.typeKeys(buildFastScript(""))
	s.assertRefused(s.waitForSudoResult(), newNoEvidenceOutcome(policy.CauseNothingTyped))

	// A keyboard that udev gave to another seat is not read.
	s.runScript(`echo 'SUBSYSTEM=="input", ATTRS{name}=="AT Translated*", ENV{ID_SEAT}="seat1"' >/etc/udev/rules.d/72-seat.rules
		udevadm control --reload; udevadm trigger --settle -s input`)
	s.assertRefused(s.runSudo(s.nextGenuineScript(password)), newNoEvidenceOutcome(policy.CauseKeyboardError))
	s.runScript(`rm /etc/udev/rules.d/72-seat.rules; udevadm control --reload; udevadm trigger --settle -s input`)

	if after := s.getStatus("alice"); after != before {
		s.Fatalf("no evidence must not count as a miss, yet %+v became %+v", before, after)
	}
}

// testUnprivilegedCaller authenticates as a screen locker would: as the user, with no setuid.
func (s scenario) testUnprivilegedCaller() {
	locker := func(keys typist.Script) bool {
		s.typeCommand("/opt/pamclient -user alice")
		s.waitForScreen(`Password: "}$`)
		s.typeKeys(keys)
		return strings.Contains(s.waitForScreen(`"Status"(?s:.*)`+shellPrompt), `"Status":0`)
	}
	s.assertGenuineAdmitted(locker)
	s.assertMismatchAndClear(locker(buildFastScript(password)))
	s.assertGenuineAdmitted(locker)

	const call = "busctl call org.keytempo.Daemon1 /org/keytempo/Daemon1 org.keytempo."
	for _, denied := range []string{
		"runuser -u alice -- keytempo unenforce alice",
		"runuser -u alice -- keytempo reset bob",
		"runuser -u bob -- keytempo status alice",
		"runuser -u alice -- busctl call org.keytempo.Root1 /org/keytempo/Daemon1 org.keytempo.Login1 Begin sssbbb alice login tty1 false false false",
		"runuser -u bob -- " + call + "Login1 Begin sssbbb alice login tty1 false false false",
		"runuser -u bob -- " + call + "Login1 Begin sssbbb bob login tty1 false false false", // alice has the seat
	} {
		if output, ok := s.tryScript(denied); ok || !strings.Contains(output, "denied") {
			s.Errorf("%s: %s", denied, output)
		}
	}
	if output := s.runScript("runuser -u alice -- keytempo status"); !strings.HasPrefix(output, "alice: enforcing") {
		s.Errorf("alice's own status: %s", output)
	}
}

// startBusMonitor records the bus traffic for testNoLeaks.
func (s scenario) startBusMonitor() {
	s.runScript(`systemd-run --quiet --unit=monitor -p StandardOutput=file:/var/tmp/bus dbus-monitor --system --binary`)
	s.waitUntil("test -s /var/tmp/bus")
}

func (s scenario) testNoLeaks() {
	s.runScript("systemctl stop monitor")
	// Each must hold something expectedText, or finding nothing in it would prove nothing.
	for _, source := range []struct{ name, script, expectedText string }{
		{"the journal", "journalctl -o export", "KEYTEMPO_BASIS=" + string(policy.BasisMatch)},
		{"the bus traffic", "cat /var/tmp/bus", "Commit"},
		{"the state directories", "tar -cf - -C /var/lib keytempo keytempo-enforced", "alice/profile"},
	} {
		data := s.runScript(source.script)
		if !strings.Contains(data, source.expectedText) {
			s.Errorf("%s lacks %q", source.name, source.expectedText)
		}
		for _, secret := range []string{password, bobPassword, s.spentCodes[0], s.codes[0]} {
			// Root was sent the codes when it asked for them.
			if secret != password && secret != bobPassword && source.name == "the bus traffic" {
				continue
			}
			if form := leak.FindPassword([]byte(data), secret); form != "" {
				s.Errorf("%s holds %q as %s", source.name, secret, form)
			}
		}
		s.Logf("searched %d KiB of %s", len(data)>>10, source.name)
	}
}
