package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

const lookBackConfig = `look_back_services = ["locker"]`

// runUnlock calls PAM as i3lock, swaylock and sddm do: it collects the password first, and answers
// every prompt with it.
func (f *fixture) runUnlock(keys typist.Script, service string) harness.Result {
	f.t.Helper()
	f.requireNoError(f.SendKeys(keys))
	return f.runLogin(f.password, nil, "-service", service)
}

func TestLookBackIsOnlyForListedServices(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectResult(f.runUnlock(f.nextGenuineScript(), "locker"), harness.AuthErr, policy.CauseNothingTyped)

	f.requireNoError(f.ReloadDaemon(lookBackConfig))
	before := f.getStatus().Samples
	// swaylock aborts at a second prompt.
	if actual := f.runUnlock(buildSteadyScript("a chat").Concat(f.nextGenuineScript()), "locker"); actual.Status != harness.Success || len(actual.Prompts) != 1 {
		t.Fatalf("result is %+v with reason %q, expected Success after one prompt", actual, f.ReadLastCause())
	}
	if f.getStatus().Samples != before+1 {
		t.Error("the unlock did not add a sample to the profile")
	}
	f.expectResult(f.runUnlock(nil, "locker"), harness.AuthErr, policy.CauseNothingTyped)
	f.expectResult(f.runUnlock(f.nextImpostorScript(), "locker"), harness.AuthErr, policy.CauseMismatch)

	// Strokes that another prompt consumed are unavailable.
	f.expectGenuineAccepted()
	f.expectResult(f.runUnlock(nil, "locker"), harness.AuthErr, policy.CauseNothingTyped)

	f.expectResult(f.runUnlock(f.nextGenuineScript(), "login"), harness.AuthErr, policy.CauseNothingTyped)
	f.requireNoError(f.ReloadDaemon(""))
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))
}

// GNOME and KDE start PAM at the first key, or before it.
func TestLookBackCapturesKeysBeforeAndAfterPrompt(t *testing.T) {
	f := newEnforcedFixture(t)
	f.restartDaemon(lookBackConfig)
	keys := f.nextGenuineScript()
	early, late := f.SplitScript(keys, 4)
	f.requireNoError(early())
	l := f.beginLogin("-service", "locker")
	f.requireNoError(late())
	f.expectResult(f.finishLogin(l, password), harness.Success, policy.CauseMatch)
}

// polkit never calls pam_setcred, and lockers reuse one handle.
func TestRetriesOnOneHandleWithoutSetcred(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus().Samples
	l := f.beginLogin("-tries", "2", "-setcred=false")
	f.requireNoError(f.SendKeys(f.nextImpostorScript()))
	f.requireNoError(l.AnswerPrompt(password))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.expectResult(f.finishLogin(l, password), harness.Success, policy.CauseMatch)
	f.requireNoError(harness.WaitUntil("the match to be learned", func() bool { return f.getStatus().Samples == before+1 }))
}

func TestFailedStackDoesNotUpdateProfile(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus().Samples
	f.requireNoError(f.WriteStack("denied", "auth include login\nauth requisite pam_deny.so\n"))
	f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-service", "denied"), harness.AuthErr, policy.CauseMatch)
	f.restartDaemon("") // a clean stop waits for every update
	if after := f.getStatus().Samples; after != before {
		t.Errorf("sample count changed from %d to %d", before, after)
	}
}

// A fingerprint module above the line delays a locker that already has the password.
func TestLookBackAcceptsLineAfterFingerprintTimeout(t *testing.T) {
	f := newEnforcedFixture(t)
	f.restartDaemon(lookBackConfig)
	keys := f.nextGenuineScript()
	f.requireNoError(f.SendKeysAt(keys, evdev.Now()-keys.Duration()-10*time.Second))
	f.expectResult(f.runUnlock(nil, "locker"), harness.Success, policy.CauseMatch)
}

func TestLoopbackHostIsRemoteOnlyForSSH(t *testing.T) {
	f := newEnforcedFixture(t)
	if _, err := os.Stat("/run/systemd/system"); err == nil {
		t.Skip("under systemd, the result depends on whether the test runs in a session")
	}
	for _, host := range []string{"localhost", "127.0.0.1", "::1", "::ffff:127.0.0.2"} {
		f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-rhost", host), harness.Success, policy.CauseMatch)
		f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-rhost", host, "-tty", "ssh"), harness.AuthErr, policy.CauseNotAtSeat)
	}
	for _, host := range []string{"localhost.example.org", "127.0.0.1.example.org", "128.0.0.1", "::2"} {
		f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-rhost", host), harness.AuthErr, policy.CauseNotAtSeat)
	}
}

func TestEnforceDeclinesWhileLockerIsUnlisted(t *testing.T) {
	f := newSettledFixture(t)
	f.requireNoError(f.WriteStack("swaylock", "auth include login\n"))
	settingsPath := filepath.Join(t.TempDir(), "keytempo.toml")
	for settings, expected := range map[string]string{
		``:                                  "setup --lockers",
		`look_back_services = ["swaylock"]`: "Type one of the codes",
		`exempt_services = ["swaylock"]`:    "Type one of the codes",
	} {
		f.requireNoError(os.WriteFile(settingsPath, []byte(settings), 0o600))
		if _, stderr, _ := f.RunCLI("", "enforce", "alice", "--pam-dir", f.Path("pam.d"), "--config", settingsPath); !strings.Contains(stderr, expected) {
			t.Errorf("with %q, enforce printed %q, expected %q", settings, stderr, expected)
		}
	}
}
