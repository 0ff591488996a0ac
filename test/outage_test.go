package test

import (
	"strings"
	"testing"

	"keytempo/daemon/api"
	"keytempo/test/harness"
)

func TestDaemonSurvivesBusRestart(t *testing.T) {
	f := newEnforcedFixture(t)
	login := f.beginLogin()
	f.requireNoError(f.RestartBus(sourceDir))
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))

	// The strokes are lost with the attempt, so the module prompts again.
	f.requireNoError(login.AnswerPrompt(password))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	if actual := f.finishLogin(login, password); actual.Status != harness.Success || len(actual.Prompts) != 2 {
		t.Errorf("result is %+v, expected Success at the second prompt", actual)
	}
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
}

func TestDeniedMemfdKeepsEnforcementWorking(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, c := range []struct {
		name     string
		result   harness.Result
		expected harness.PAMStatus
	}{
		{"genuine", f.runLogin(password, f.nextGenuineScript(), "-deny-memfd"), harness.Success},
		{"impostor", f.runLogin(password, f.nextImpostorScript(), "-deny-memfd"), harness.AuthErr},
		{"recovery code", f.runLogin(password+f.recoveryCodes[0], nil, "-deny-memfd"), harness.Success},
		{"spent code", f.runLogin(password+f.recoveryCodes[0], nil, "-deny-memfd"), harness.AuthErr},
	} {
		if c.result.Status != c.expected || len(c.result.Prompts) != 1 {
			t.Errorf("%s: result is %+v, expected status %d after one prompt", c.name, c.result, c.expected)
		}
	}
}

// The password of an account that is not enforced is never sent in a message.
func TestDeniedMemfdSkipsUnenforcedAccount(t *testing.T) {
	f := newFixture(t)
	actual := f.runLogin(password, f.nextGenuineScript(), "-deny-memfd")
	if samples := f.getStatus().Samples; actual.Status != harness.Success || samples != 0 {
		t.Errorf("result is %+v with %d samples, expected Success and none", actual, samples)
	}
}

func TestRecoveryCodeWorksIfDaemonStartsDuringPrompt(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.StopDaemon())
	withCode, withoutCode := f.beginLogin(), f.beginLogin()
	f.requireNoError(f.StartDaemon(""))
	if actual := f.finishLogin(withoutCode, password); actual.Status != harness.AuthErr {
		t.Errorf("password alone: result is %+v, expected AuthErr", actual)
	}
	if actual := f.finishLogin(withCode, password+f.recoveryCodes[0]); actual.Status != harness.Success || len(actual.Prompts) != 1 {
		t.Errorf("with a code: result is %+v, expected Success after one prompt", actual)
	}
}

func TestUnenforceWorksWhenNameDoesNotResolve(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.RemoveUser("alice"))
	if _, stderr, err := f.RunCLI("", "unenforce", "alcie"); err == nil || !strings.Contains(stderr, api.ErrNoSuchUser.Error()) {
		t.Errorf("a mistyped name: %v, %q; expected %q", err, stderr, api.ErrNoSuchUser)
	}
	if _, stderr, err := f.RunCLI("", "unenforce", "alice"); err != nil {
		t.Fatal(stderr)
	}
	f.setPassword(password)
	if actual := f.runLogin(password, nil); actual.Status != harness.Success {
		t.Errorf("after unenforce: result is %+v, expected Success", actual)
	}
}
