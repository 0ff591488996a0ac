package test

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// countFaillockFailures returns pam_faillock's failure count, which it stores as 64-byte records.
func (f *fixture) countFaillockFailures() int {
	records, _ := os.ReadFile(f.Path("faillock", "alice"))
	return len(records) / 64
}

func TestEachResultInEachStackStyle(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, service := range []string{"debian-faillock", "fedora-faillock"} {
		for _, c := range []struct {
			name         string
			login        func() harness.Result
			accepted     bool
			failureCount int
		}{
			{"wrong password", func() harness.Result { return f.runLogin("plum-Harbour8", f.nextGenuineScript(), "-service", service) }, false, 1},
			{"wrong rhythm", func() harness.Result { return f.runLogin(password, f.nextImpostorScript(), "-service", service) }, false, 0},
			{"no keystrokes", func() harness.Result { return f.runLogin(password, nil, "-service", service) }, false, 0},
			{"genuine", func() harness.Result { return f.runLogin(password, f.nextGenuineScript(), "-service", service) }, true, 0},
		} {
			before := f.countFaillockFailures()
			actual := c.login()
			if (actual.Status == harness.Success) != c.accepted || f.countFaillockFailures()-before != c.failureCount {
				t.Errorf("%s, %s: status %d, and pam_faillock counted %d", service, c.name, actual.Status, f.countFaillockFailures()-before)
			}
			// Each rejection shows the hint. libpam varies the 2 s delay by up to 50%.
			if !slices.Equal(actual.Prompts, []string{"Password: "}) || (actual.Messages != nil) == c.accepted || !c.accepted && actual.FailDelay < time.Second {
				t.Errorf("%s, %s: the result is distinguishable from an ordinary prompt: %+v", service, c.name, actual)
			}
		}
	}
}

// libpam's own jitter is constant within each second.
func TestRejectionDelayIsRandomized(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, text := range []string{password, "a guess"} {
		delays := map[time.Duration]bool{}
		for range 6 {
			delays[f.runLogin(text, nil).FailDelay] = true
		}
		if len(delays) < 5 {
			t.Errorf("%q: delays are %v, expected at least 5 distinct values", text, delays)
		}
	}
}

func TestModuleNeverReturnsSuccess(t *testing.T) {
	f := newEnforcedFixture(t)
	// libpam denies a stack in which every module returned PAM_IGNORE.
	f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-service", "module-alone"), harness.PermDenied, policy.CauseMatch)
}

func TestRejectionOverridesLaterModuleSuccess(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectResult(f.runLogin(password, f.nextImpostorScript(), "-service", "admits-anyone"), harness.AuthErr, policy.CauseMismatch)
	f.expectResult(f.runLogin("other", buildSteadyScript("other"), "-service", "admits-anyone"), harness.PermDenied, policy.CauseUnknownPassword)
}

func TestCancelledPromptIsNotRepeated(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus()
	l := f.beginLogin()
	f.requireNoError(l.AnswerPrompt(harness.CancelAnswer))
	if actual := f.finishLogin(l, password); actual.Status == harness.Success || len(actual.Prompts) != 1 || f.getStatus() != before {
		t.Errorf("result is %+v, status went from %+v to %+v; expected a failure after one prompt and no change", actual, before, f.getStatus())
	}
}

func TestModuleIgnoresInapplicableLogins(t *testing.T) {
	f := newFixture(t)
	f.requireNoError(f.SetUser("guest", 4002, ""))
	f.restartDaemon(`exempt_services = ["Module-Alone"]`)
	if actual, err := f.RunLogin("guest", "", nil); err != nil || actual.Status != harness.Success || actual.Prompts != nil {
		t.Errorf("account without a password: result is %+v, %v; expected Success and no prompt", actual, err)
	}
	if actual, err := f.RunLogin("typed-my-password-here", "x", nil); err != nil || actual.Status == harness.Success || len(actual.Prompts) != 1 {
		t.Errorf("unknown user: result is %+v, %v; expected a failure after one prompt", actual, err)
	}
	if actual := f.runLogin(password, f.nextGenuineScript(), "-rhost", remoteHost); actual.Status != harness.Success {
		t.Errorf("remote login: result is %+v, expected Success", actual)
	}
	if actual := f.runLogin(password, nil, "-service", "module-alone"); actual.Prompts != nil {
		t.Errorf("exempt service: result is %+v, expected no prompt", actual)
	}
	if f.ReadLastCause() != "" || strings.Contains(f.ReadLog(), "typed-my") {
		t.Error("expected no decision and no unknown user name in the log")
	}
}

func TestUnreachableDaemonRejectsOnlyEnforcedAccounts(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.SetUser("bob", 4002, "bob's password"))
	expectOnlyEnforcedRejected := func(condition string) {
		t.Helper()
		if actual := f.runLogin(password, nil); actual.Status != harness.AuthErr || len(actual.Prompts) != 1 || len(actual.Messages) != 1 || actual.FailDelay < time.Second {
			t.Errorf("%s: enforced result is %+v, expected AuthErr, one message, one prompt and a delay", condition, actual)
		}
		if actual, err := f.RunLogin("bob", "bob's password", nil); err != nil || actual.Status != harness.Success || actual.Messages != nil {
			t.Errorf("%s: unenforced result is %+v, %v; expected Success and no message", condition, actual, err)
		}
	}

	l := f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.requireNoError(f.StopDaemon())
	if actual := f.finishLogin(l, password); actual.Status != harness.AuthErr {
		t.Errorf("with the daemon stopped during the prompt: result is %+v, expected AuthErr", actual)
	}
	expectOnlyEnforcedRejected("with the daemon stopped")

	f.requireNoError(f.StartDaemon(""))
	f.requireNoError(f.SuspendDaemon())
	expectOnlyEnforcedRejected("with the daemon suspended")
	f.requireNoError(f.StopDaemon())

	f.requireNoError(os.Remove(f.Path("bus")))
	expectOnlyEnforcedRejected("with no bus")

	silent, err := net.Listen("unix", f.Path("bus"))
	f.requireNoError(err)
	expectOnlyEnforcedRejected("with a bus that never answers")
	f.requireNoError(silent.Close())

	if _, stderr, err := f.RunCLI("", "unenforce", "alice", "--state", f.Path("state")); err != nil {
		t.Fatal(stderr)
	}
	if actual := f.runLogin(password, nil); actual.Status != harness.Success {
		t.Errorf("after unenforce: result is %+v, expected Success", actual)
	}

	f.requireNoError(os.Remove(f.Path("state", "enforced")))
	f.requireNoError(os.WriteFile(f.Path("state", "enforced"), nil, 0o600))
	if actual := f.runLogin(password, nil); actual.Status != harness.AuthErr {
		t.Errorf("an error other than ENOENT was treated as an absent marker: %+v", actual)
	}
}

func TestMissingModuleDoesNotBlockLogin(t *testing.T) {
	f := newFixture(t)
	f.requireNoError(os.Remove(f.Path("pam_keytempo.so")))
	if actual := f.runLogin(password, nil); actual.Status != harness.Success {
		t.Errorf("result is %+v, expected Success", actual)
	}
}
