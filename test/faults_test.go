package test

import (
	"os"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

func TestFullDiskAcceptsGenuineAndCountsFailures(t *testing.T) {
	f := newEnforcedFixture(t)
	profile, err := os.ReadFile(f.accountFilePath("profile"))
	f.requireNoError(err)
	f.requireNoError(f.LimitDaemonFileSize())
	expectAccepted := func(expected bool, actual harness.Result) {
		t.Helper()
		if (actual.Status == harness.Success) != expected {
			t.Fatalf("result is %+v, expected accepted = %t", actual, expected)
		}
	}
	expectAccepted(true, f.runLogin(password, f.nextGenuineScript()))
	for range policy.MaxConsecutiveFailures {
		expectAccepted(false, f.runLogin(password, f.nextImpostorScript()))
	}
	expectAccepted(false, f.runLogin(password, f.nextGenuineScript()))
	expectAccepted(true, f.runLogin(password+f.recoveryCodes[0], nil))
	expectAccepted(false, f.runLogin(password+f.recoveryCodes[0], nil))
	if _, _, err := f.RunCLI("", "codes", "alice"); err == nil {
		t.Error("keytempo codes succeeded, expected an error because the codes cannot be saved")
	}
	expectAccepted(true, f.runLogin(password+f.recoveryCodes[1], nil))

	f.restartDaemon("")
	if after, _ := os.ReadFile(f.accountFilePath("profile")); string(after) != string(profile) {
		t.Error("the profile changed, expected the file size limit to prevent writes")
	}
	f.expectGenuineAccepted()
}

func TestKillDuringUpdatePreservesProfile(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus().Samples
	for round := range 15 {
		c := f.connectClient()
		f.requireNoError(c.beginAttempt("login", "tty1"))
		f.requireNoError(f.SendKeys(f.nextGenuineScript()))
		f.requireNoError(c.finishAttempt(password))
		f.requireNoError(c.callMethod("Commit", c.attemptID, true).Err)
		time.Sleep(time.Duration(round*round) * 200 * time.Microsecond) // varies the time of the kill; not synchronisation
		f.requireNoError(f.KillDaemon())
		f.requireNoError(f.StartDaemon(""))
		if reason := f.ReadLastCause(); reason != policy.CauseMatch {
			t.Fatalf("after %d kills: reason is %q, expected a match", round, reason)
		}
	}
	f.expectGenuineAccepted()
	if after := f.getStatus(); after.Samples <= before || after.CodesLeft != 10 {
		t.Errorf("sample count was %d and status is %+v, expected more samples and 10 codes", before, after)
	}
}

func TestInvalidReloadKeepsPreviousConfig(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.ReloadDaemon(`exempt_services = ["locker"]`))
	f.requireNoError(f.ReloadDaemon("typo = 1"))
	f.expectResult(f.runLogin(password, nil, "-service", "locker"), harness.Success, policy.CauseExempt)
	f.expectGenuineAccepted()
	if !strings.Contains(f.ReadLog(), "keytempo.toml:2: unknown key") {
		t.Error("the log lacks the config error")
	}
}

func TestRestartDuringPromptDoesNotFailLogin(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.SetUser("bob", 4002, "bob's password"))
	bob, err := f.BeginLogin("bob")
	f.requireNoError(err)
	alice, impostor := f.beginLogin(), f.beginLogin()
	f.restartDaemon("")
	if actual := f.finishLogin(bob, "bob's password"); actual.Status != harness.Success || len(actual.Prompts) != 1 {
		t.Errorf("unenforced account: result is %+v, expected Success after one prompt", actual)
	}
	f.expectResult(f.finishLogin(impostor, password), harness.AuthErr, policy.CauseNothingTyped)

	f.requireNoError(alice.AnswerPrompt(password))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	actual := f.finishLogin(alice, password)
	f.expectResult(actual, harness.Success, policy.CauseMatch)
	f.expectMessage(actual, "Please type that again")
}
