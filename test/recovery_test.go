package test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// expectMessage checks that a login showed exactly one message that contains text, or none if text
// is empty.
func (f *fixture) expectMessage(actual harness.Result, text string) {
	f.t.Helper()
	if all := strings.Join(actual.Messages, "\n"); len(actual.Messages) > 1 || !strings.Contains(all, text) || text == "" && all != "" {
		f.t.Fatalf("messages are %q, expected %q", actual.Messages, text)
	}
}

func TestNoticeIsShownWhileWatching(t *testing.T) {
	f := newSettledFixture(t)
	f.expectMessage(f.runLogin(password, f.nextImpostorScript()), "")
	f.expectMessage(f.runLogin(password, nil), "")
	f.expectMessage(f.runLogin(password, f.nextImpostorScript()), "")
	if notices := f.FindLogEntries("notice"); len(notices) != 2 || notices[0]["level"] != "WARN" || notices[0]["user"] != "alice" || !strings.Contains(f.getStatus().Notice, "2 times") {
		t.Error("expected a notice in both the log and the status")
	}
	f.expectMessage(f.runLogin(password, f.nextGenuineScript(), "-service", "locker"), "2 times") // a locker may not display it, so it is repeated
	f.expectMessage(f.runLogin(password, f.nextGenuineScript(), "-silent"), "your password was typed 2 times in another rhythm")
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "")
}

func TestNoticeWhileEnforcingExcludesImmediateRetries(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectImpostorRejected()
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "")

	f.expectImpostorRejected()
	f.requireNoError(f.AdvanceClock(2 * policy.RetryWindow))
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "1 time in another rhythm")

	f.expectMessage(f.runLogin(password+f.recoveryCodes[0], nil), "")
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "1 recovery code was spent")
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "")
}

func TestHintIsIdenticalForEveryFailureType(t *testing.T) {
	f := newEnforcedFixture(t)
	var seen [][]string
	for _, fail := range []func() harness.Result{
		func() harness.Result { return f.runLogin("wrong", buildSteadyScript("wrong")) },
		func() harness.Result { return f.runLogin(password, f.nextImpostorScript()) },
		func() harness.Result { return f.runLogin(password, nil) },
		func() harness.Result { return f.runLogin("wrong"+f.recoveryCodes[0], nil) },
	} {
		result := fail()
		f.expectMessage(result, "type a recovery code")
		seen = append(seen, result.Messages)
		f.expectMessage(f.runLogin("wrong", nil, "-silent"), "")
		f.redeemRecoveryCode(nil)
	}
	if len(slices.CompactFunc(seen, slices.Equal)) != 1 {
		t.Errorf("the hints differ: %q", seen)
	}
}

func TestLowCodeCountWarnsUntilCodesAreRenewed(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, code := range f.recoveryCodes[:7] {
		f.expectMessage(f.runLogin(password+code, nil), "")
	}
	f.expectMessage(f.runLogin(password+f.recoveryCodes[7], nil), "2 recovery codes are left")
	old := f.recoveryCodes[8]
	printed := f.requireCLI("codes", "alice")
	f.recoveryCodes = strings.Fields(printed)
	f.expectResult(f.runLogin(password+old, nil), harness.AuthErr, policy.CauseUnknownPassword)
	f.expectMessage(f.runLogin(password+f.recoveryCodes[9], nil), "")
}

func TestRecoveryCodeIsStrippedForLaterModules(t *testing.T) {
	f := newEnforcedFixture(t)
	// pam_exec exposes PAM_AUTHTOK, which a keyring module would read.
	f.requireNoError(f.WriteStack("keyring", "auth KEYTEMPO\nauth required pam_exec.so expose_authtok /bin/grep -qzx "+password+"\nauth required pam_permit.so"))
	f.redeemRecoveryCode(nil, "-service", "keyring")
}

func TestPauseAcceptsPasswordWithoutUpdateUntilExpiry(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus().Samples
	f.requireCLI("pause", "alice", "--days", "2")
	for range policy.MaxConsecutiveFailures + 1 {
		f.expectResult(f.runLogin(password, f.nextImpostorScript()), harness.Success, policy.CausePaused)
		f.expectResult(f.runLogin(password, buildSteadyScript(strings.Repeat("x", len(password)))), harness.Success, policy.CausePaused)
	}
	f.expectResult(f.runLogin("wrong", nil), harness.AuthErr, policy.CausePaused) // refused by pam_unix
	if s := f.getStatus(); s.Samples != before || s.Changing || s.Notice != "" || s.PausedUntil == 0 {
		t.Errorf("sample count was %d and status is %+v, expected a pause with no update or notice", before, s)
	}
	f.requireNoError(f.AdvanceClock(49 * time.Hour))
	f.expectImpostorRejected()
	f.requireNoError(f.AdvanceClock(-49 * time.Hour)) // the clock goes back
	f.expectImpostorRejected()
	f.expectGenuineAccepted()

	f.requireCLI("pause", "alice")
	f.requireCLI("pause", "alice", "--days", "0")
	f.expectImpostorRejected()
	if _, stderr, err := f.RunCLI("", "pause", "alice", "--days", "61"); err == nil || !strings.Contains(stderr, "60 days at most") {
		t.Errorf("stderr of a 61-day pause is %q, expected the 60-day limit", stderr)
	}
}

func TestPasswdShowsMessageOnlyIfEnforced(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectMessage(f.runLogin("", nil, "-service", "passwd", "-passwd", "-setcred=false"), "a recovery code straight after the new password")
	f.requireCLI("unenforce", "alice")
	f.expectMessage(f.runLogin("", nil, "-service", "passwd", "-passwd", "-setcred=false"), "")
}

func TestEnforceWarnsOfBypassAndLockoutRisks(t *testing.T) {
	f := newSettledFixture(t)
	getWarnings := func() string {
		_, stderr, _ := f.RunCLI("", "enforce", "alice", "--pam-dir", f.Path("pam.d"))
		return stderr
	}
	f.requireNoError(f.SetUser("bob", 4002, "x")) // who is in the group sudo
	if actual := getWarnings(); strings.Count(actual, "Warning") != 1 || !strings.Contains(actual, "still works there: without-module.") {
		t.Errorf("stderr is %q, expected one warning, about without-module", actual)
	}

	f.runLogin(password, nil, "-service", "fedora-faillock")
	f.runLogin(password, nil, "-service", "debian-faillock", "-rhost", remoteHost)
	f.runLogin("wrong", nil, "-service", "locker")
	f.requireNoError(f.SetUser("carol", 4002, "x")) // replaces bob
	if actual := getWarnings(); !strings.Contains(actual, "exempt_services: debian-faillock, fedora-faillock.") || !strings.Contains(actual, "root has no password") {
		t.Errorf("stderr is %q, expected warnings about both faillock services and root's password", actual)
	}
	f.requireNoError(f.SetUser("root", 0, "x"))
	if actual := getWarnings(); strings.Contains(actual, "root has no password") {
		t.Errorf("stderr is %q, expected no warning about root's password", actual)
	}
}

func TestFailureAllowanceSpansGenuineLogins(t *testing.T) {
	f := newEnforcedFixture(t)
	// A replay scores above the threshold, so it adds no debt and only the allowance stops it.
	recording := f.nextGenuineScript()
	f.expectResult(f.runLogin(password, recording), harness.Success, policy.CauseMatch)
	for failureCount := 1; failureCount <= policy.MaxOutstandingFailures; failureCount++ {
		if f.expectResult(f.runLogin(password, recording), harness.AuthErr, policy.CauseReplay); failureCount%4 == 0 && failureCount < policy.MaxOutstandingFailures {
			f.expectGenuineAccepted()
		}
	}
	f.expectResult(f.runLogin(password, f.nextImpostorScript()), harness.AuthErr, policy.CauseLocked)
}
