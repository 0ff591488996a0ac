package test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/evdev"
	"keytempo/model"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// remapKeys returns a copy of script with key codes replaced according to swap.
func remapKeys(script typist.Script, swap map[evdev.Key]evdev.Key) typist.Script {
	script = slices.Clone(script)
	for i, event := range script {
		if key, swapped := swap[event.Key]; swapped {
			script[i].Key = key
		}
	}
	return script
}

func buildKeyTap(key evdev.Key) typist.Script {
	return typist.Script{{Key: key, Down: true}, {Offset: 60 * time.Millisecond, Key: key}}
}

func TestEditingAndModifierKeysAreAccepted(t *testing.T) {
	f := newEnforcedFixture(t)
	u, seven := typist.LookupKeys("u")[0], typist.LookupKeys("7")[0]
	const ms, keypadSeven, volumeUp = time.Millisecond, 71, 115
	ctrlU := typist.Script{{Key: evdev.KeyLeftCtrl, Down: true}, {Offset: 50 * ms, Key: u, Down: true}, {Offset: 90 * ms, Key: u}, {Offset: 120 * ms, Key: evdev.KeyLeftCtrl}}
	heldBackspace := typist.Script{{Key: evdev.KeyBackspace, Down: true}, {Offset: 500 * ms, Key: evdev.KeyBackspace, Repeat: true}, {Offset: 900 * ms, Key: evdev.KeyBackspace}}
	for _, c := range []struct {
		name string
		keys typist.Script
	}{
		{"Backspace at the end", f.nextGenuineScript().Concat(buildSteadyScript("x\b"))},
		{"Backspace at the start", buildSteadyScript("xy\b\b").Concat(f.nextGenuineScript())},
		{"a held Backspace", buildSteadyScript("plun-").Concat(heldBackspace).Concat(f.nextGenuineScript())},
		{"Ctrl-U", buildSteadyScript("plun-").Concat(ctrlU).Concat(f.nextGenuineScript())},
		{"the other Shift", remapKeys(f.nextGenuineScript(), map[evdev.Key]evdev.Key{evdev.KeyLeftShift: evdev.KeyRightShift})},
		{"Caps Lock", remapKeys(f.nextGenuineScript(), map[evdev.Key]evdev.Key{evdev.KeyLeftShift: evdev.KeyCapsLock})},
		{"a key to wake the screen", buildSteadyScript(" ").Concat(f.nextGenuineScript())},
		{"Shift to wake it", buildKeyTap(evdev.KeyLeftShift).Concat(f.nextGenuineScript())},
		{"a click in place of Enter", f.nextGenuineScript().Concat(nil)},
		{"Ctrl-M in place of Enter", f.nextGenuineScript().Concat(remapKeys(ctrlU, map[evdev.Key]evdev.Key{u: typist.LookupKeys("m")[0]}))},
		{"a volume key", f.nextGenuineScript().Concat(buildKeyTap(volumeUp)).Concat(buildSteadyScript(""))},
		{"the keypad", remapKeys(f.nextGenuineScript(), map[evdev.Key]evdev.Key{seven: keypadSeven, evdev.KeyEnter: evdev.KeyKeypadEnter})},
		{"hours after a first key", append(buildKeyTap(u), typist.Script{{Offset: 3 * time.Hour, Key: u}}.Concat(f.nextGenuineScript())...)},
	} {
		if actual := f.runLogin(password, c.keys); actual.Status != harness.Success {
			t.Errorf("%s: rejected with reason %q, expected Success", c.name, f.ReadLastCause())
		}
	}
}

// A waiting prompt must not take a password that was typed, and never submitted, at another.
func TestLineWithoutEnterCountsOnlyForSolePrompt(t *testing.T) {
	f := newEnforcedFixture(t)
	waiting, cancelled := f.beginLogin(), f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript().Concat(nil)))
	f.finishLogin(cancelled, "")
	f.expectResult(f.finishLogin(waiting, password), harness.AuthErr, policy.CauseNoEnter)
}

func TestLaterEnterDoesNotReviveRefusedLine(t *testing.T) {
	f := newEnforcedFixture(t)
	waiting, own := f.beginLogin(), f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript().Concat(nil)))
	f.expectResult(f.finishLogin(own, password), harness.AuthErr, policy.CauseNoEnter)
	f.requireNoError(f.SendKeys(buildSteadyScript("")))
	f.expectResult(f.finishLogin(waiting, password), harness.AuthErr, policy.CauseNothingTyped)
}

func TestStatusGivesLastRefusal(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
	if stdout, _, _ := f.RunCLI("", "status", "alice"); !strings.Contains(stdout, "at login: "+policy.CauseMismatch.Error()) {
		t.Errorf("status lacks the refusal:\n%s", stdout)
	}
}

func TestPasswordLayoutsAndLengths(t *testing.T) {
	// keys is the text that the password's keys produce on a US layout.
	for name, c := range map[string]struct{ password, keys string }{
		"AZERTY":    {"azur-marine9", "qwur6;qrine("},
		"Dvorak":    {"plum-Harbour7", "rpfm'Jaonsfo7"},
		"dead keys": {"crème-brûlée", "cr`eme-br^ul'ee"},
		"Cyrillic":  {"пароль-дня", "gfhjkm-lyz"},
		"4 keys":    {"k9f2", "k9f2"},
		"128 keys":  {strings.Repeat("abcdefgh", 16), strings.Repeat("abcdefgh", 16)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.setPassword(c.password)
			f.setTypedKeys(c.keys)
			if len(c.keys) == model.MinKeys { // so few keys give weak evidence, and take longer to settle
				for range 10 {
					f.expectResult(f.runLogin(c.password, f.nextGenuineScript()), harness.Success, anyCause)
				}
			}
			f.settleProfile()
			f.enforceAccount()
			f.expectGenuineAccepted()
			f.expectResult(f.runLogin(c.password, typist.BuildSteadyScript(c.keys, 400*time.Millisecond)), harness.AuthErr, policy.CauseMismatch)
		})
	}
}

func TestSecondKeyboardWithLongerHoldTimes(t *testing.T) {
	f := newEnforcedFixture(t)
	for login := range 12 {
		sample := f.genuine.NextSample()
		for i := range sample.Up {
			sample.Up[i] += eval.Millis(login % 2 * 20) // keys with a longer travel
		}
		f.expectResult(f.runLogin(password, typist.BuildScript(password, sample)), harness.Success, policy.CauseMatch)
	}
	f.expectImpostorRejected()
}

func TestMachineTypedSampleIsNeverLearnedOrAccepted(t *testing.T) {
	f := newFixture(t)
	token := typist.BuildMachineScript(password, 120*time.Millisecond)
	f.expectResult(f.runLogin(password, token), harness.Success, policy.CauseMachineTyped)
	if samples := f.getStatus().Samples; samples != 0 {
		t.Fatalf("sample count is %d, expected 0", samples)
	}
	f.settleProfile()
	f.enforceAccount()
	before := f.getStatus()
	f.expectResult(f.runLogin(password, token), harness.AuthErr, policy.CauseMachineTyped)
	f.redeemRecoveryCode(token)
	if after := f.getStatus(); after.Samples != before.Samples || after.RecentMisses != before.RecentMisses {
		t.Errorf("unexpected transition from %+v to %+v", before, after)
	}
}

func TestReplayedSampleIsRejected(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, flags := range [][]string{nil, {"-setcred=false"}} {
		keys := f.nextGenuineScript()
		f.expectResult(f.runLogin(password, keys, flags...), harness.Success, policy.CauseMatch)
		f.expectGenuineAccepted() // the first login has disconnected by now
		f.restartDaemon("")
		f.expectResult(f.runLogin(password, keys), harness.AuthErr, policy.CauseReplay)
	}
}

func TestDroppedEventsAndEmptyPasswordLeaveStateUnchanged(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus()
	l := f.beginLogin()
	first, rest := f.SplitScript(f.nextGenuineScript(), 10)
	f.requireNoError(errors.Join(first(), f.SendSyncDropped(f.nextGenuineScript().Duration()/2), rest()))
	f.expectResult(f.finishLogin(l, password), harness.AuthErr, policy.CauseEventsDropped)
	for range 6 {
		if actual := f.runLogin("", buildSteadyScript("")); actual.Status == harness.Success || actual.Messages != nil {
			t.Errorf("empty password: result is %+v, expected a failure with no message", actual)
		}
	}
	if after := f.getStatus(); after != before {
		t.Errorf("unexpected transition from %+v to %+v", before, after)
	}
	f.expectGenuineAccepted()
}
