package test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/model"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

func TestEnforcedAccountRejectsNonMatch(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus()
	f.expectResult(f.runLogin(password, nil), harness.AuthErr, policy.CauseNothingTyped)
	f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-rhost", remoteHost), harness.AuthErr, policy.CauseNotAtSeat)
	f.expectResult(f.runLogin(password, typist.BuildScript(strings.Repeat("x", len(password)), f.genuine.NextSample())), harness.AuthErr, policy.CauseOtherKeys)

	// Corrections that invalidate every timing.
	erased := strings.Join(strings.Split(password, ""), "x\b")
	f.expectResult(f.runLogin(password, buildSteadyScript(erased)), harness.AuthErr, policy.CauseTooFewTimings)

	// A genuine sample from before the prompt, sent while another prompt has the keyboard open.
	other := f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.expectResult(f.runLogin(password, nil), harness.AuthErr, policy.CauseNothingTyped)
	other.Kill()

	// pam_unix accepts any login to an account with an empty password, so the module's own
	// rejection is the result.
	f.requireNoError(f.SetUser("alice", aliceUID, ""))
	f.expectResult(f.runLogin("", buildSteadyScript("x")), harness.PermDenied, policy.CauseUnknownPassword)
	f.requireNoError(f.SetUser("alice", aliceUID, password))

	if after := f.getStatus(); after != before {
		t.Errorf("status changed from %+v to %+v, expected attempts without evidence not to count as failures", before, after)
	}
	f.expectGenuineAccepted()
}

func TestConcurrentPromptCannotClaimGenuineSample(t *testing.T) {
	f := newEnforcedFixture(t)

	// The concurrent prompt finishes after the genuine login.
	waiting := f.beginLogin()
	f.expectGenuineAccepted()
	f.expectResult(f.finishLogin(waiting, password), harness.AuthErr, policy.CauseNothingTyped)

	// Both prompts finish at the same time.
	waiting, genuineLogin := f.beginLogin(), f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.requireNoError(waiting.SendAnswer(password))
	f.requireNoError(genuineLogin.SendAnswer(password))
	for _, l := range []*harness.Login{waiting, genuineLogin} {
		f.expectResult(f.finishLogin(l, password), harness.AuthErr, policy.CauseClaimConflict)
	}

	// The genuine user has Caps Lock on, so the keys are the same and the text differs.
	waiting, genuineLogin = f.beginLogin(), f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.requireNoError(waiting.SendAnswer(password))
	f.requireNoError(genuineLogin.SendAnswer(strings.ToUpper(password)))
	if impostor, genuine := f.finishLogin(waiting, ""), f.finishLogin(genuineLogin, ""); impostor.Status == harness.Success || genuine.Status == harness.Success {
		t.Errorf("impostor result is %+v and genuine result is %+v, expected both to fail", impostor, genuine)
	}

	// Without the password, the concurrent prompt cannot make the genuine login fail.
	waiting, genuineLogin = f.beginLogin(), f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.requireNoError(waiting.SendAnswer("a guess"))
	if genuine, guesser := f.finishLogin(genuineLogin, password), f.finishLogin(waiting, ""); genuine.Status != harness.Success || guesser.Status != harness.AuthErr {
		t.Errorf("genuine result is %+v and wrong-password result is %+v, expected Success and AuthErr", genuine, guesser)
	}
}

func TestLockoutPersistsAcrossRestart(t *testing.T) {
	f := newEnforcedFixture(t)
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
	for range 2 * policy.MaxConsecutiveFailures {
		f.expectResult(f.runLogin("a guess", buildSteadyScript("a guess")), harness.AuthErr, policy.CauseUnknownPassword)
	}
	// Neither a restart nor a year's wait clears the evidence, so it takes fewer than five.
	if attemptCount := f.lockAccount(func() {
		f.restartDaemon("")
		f.requireNoError(f.AdvanceClock(365 * 24 * time.Hour))
	}); attemptCount >= policy.MaxConsecutiveFailures {
		t.Errorf("the impostor got %d attempts", attemptCount)
	}
	before := f.getStatus()
	f.expectResult(f.runLogin(password, f.nextGenuineScript()), harness.AuthErr, policy.CauseLocked)
	if after := f.getStatus(); !after.Locked || after != before {
		t.Errorf("status changed from %+v to %+v during lockout, expected Locked and no change", before, after)
	}
	f.redeemRecoveryCode(f.nextGenuineScript())
	f.expectGenuineAccepted()
}

func TestOwnersLoginsDoNotClearImpostorsMismatches(t *testing.T) {
	f := newEnforcedFixture(t)
	f.lockAccount(func() {
		if !f.getStatus().Locked {
			f.requireNoError(f.AdvanceClock(time.Hour))
			f.expectGenuineAccepted()
		}
	})
	f.redeemRecoveryCode(nil)
	f.expectGenuineAccepted()
}

func TestRecoveryCodeIsSingleUse(t *testing.T) {
	f := newEnforcedFixture(t)
	code, before := f.recoveryCodes[0], f.getStatus()
	f.redeemRecoveryCode(f.nextGenuineScript())
	if after := f.getStatus(); after.CodesLeft != 9 || after.Samples != before.Samples+1 {
		t.Errorf("unexpected transition from %+v to %+v", before, after)
	}
	f.restartDaemon("")
	f.expectResult(f.runLogin(password+code, nil), harness.AuthErr, policy.CauseUnknownPassword)

	f.redeemRecoveryCode(nil, "-rhost", remoteHost)

	// Two prompts race for one code.
	first, second := f.beginLogin(), f.beginLogin()
	f.requireNoError(first.SendAnswer(password + f.recoveryCodes[2]))
	f.requireNoError(second.SendAnswer(password + f.recoveryCodes[2]))
	if a, b := f.finishLogin(first, ""), f.finishLogin(second, ""); (a.Status == harness.Success) == (b.Status == harness.Success) {
		t.Errorf("statuses are %d and %d, expected exactly one Success", a.Status, b.Status)
	}
	f.expectImpostorRejected()
}

func TestRootIsAcceptedWithCorruptStore(t *testing.T) {
	f := newFixture(t)
	f.requireNoError(f.SetUser("root", 0, password))
	f.requireNoError(os.Remove(f.Path("state", "enforced")))
	f.requireNoError(os.WriteFile(f.Path("state", "enforced"), nil, 0o600))
	for _, daemon := range []string{"up", "down"} {
		if actual, err := f.RunLogin("root", password, nil); err != nil || actual.Status != harness.Success {
			t.Errorf("with the daemon %s: result is %+v, %v; expected Success", daemon, actual, err)
		}
		f.requireNoError(f.StopDaemon())
	}
}

func TestRecoveryCodeDoesNotAllowSecondKeySequence(t *testing.T) {
	f := newEnforcedFixture(t)
	otherLayout := func() typist.Script { return buildSteadyScript(strings.Repeat("x", len(password))) }
	for range policy.LoginsToReplace {
		f.expectResult(f.runLogin(password, otherLayout()), harness.AuthErr, anyCause)
		f.redeemRecoveryCode(otherLayout())
	}
	f.expectResult(f.runLogin(password, otherLayout()), harness.AuthErr, policy.CauseTooFewTimings)
}

func TestCorruptProfileRequiresRecoveryCode(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(os.Truncate(f.accountFilePath("profile"), 100))
	f.expectResult(f.runLogin(password, f.nextGenuineScript()), harness.AuthErr, policy.CauseUnknownPassword)
	for range model.MinSamplesToScore {
		f.redeemRecoveryCode(f.nextGenuineScript())
	}
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
}

func TestCorruptRecordAndCopyRejectOnlyWhileEnforced(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(errors.Join(os.Truncate(f.accountFilePath("record.json"), 10), os.Truncate(f.accountFilePath("record.copy.json"), 10)))
	f.expectResult(f.runLogin(password, f.nextGenuineScript()), harness.AuthErr, anyCause)
	for _, verb := range []string{"unenforce", "reset"} {
		if _, stderr, err := f.RunCLI("", verb, "alice"); err != nil {
			t.Fatal(stderr)
		}
		f.expectResult(f.runLogin(password, f.nextGenuineScript()), harness.Success, anyCause)
	}
	if samples := f.getStatus().Samples; samples != 1 {
		t.Errorf("sample count is %d after the reset, expected 1", samples)
	}
}

func TestExemptServiceRequiresValidConfig(t *testing.T) {
	f := newEnforcedFixture(t)
	f.restartDaemon(`exempt_services = ["debian-faillock"]`)
	f.expectResult(f.runLogin(password, nil, "-service", "debian-faillock"), harness.Success, policy.CauseExempt)
	f.expectResult(f.runLogin(password, nil), harness.AuthErr, policy.CauseNothingTyped)

	// Remote, because with the defaults a local prompt would open the host's keyboards.
	f.restartDaemon("exempt_services = [\"login\"]\ntypo = 1")
	f.expectResult(f.runLogin(password, nil, "-rhost", remoteHost), harness.AuthErr, policy.CauseNotAtSeat)
	f.redeemRecoveryCode(nil, "-rhost", remoteHost)
	if !strings.Contains(f.ReadLog(), "keytempo.toml:3: unknown key") {
		t.Error("the log lacks the config error")
	}
}

func TestReusedUIDInheritsNoState(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.SetUser("carol", aliceUID, "her own"))
	if actual, err := f.RunLogin("carol", "her own", nil); err != nil || actual.Status != harness.Success {
		t.Errorf("result is %+v, %v; expected Success", actual, err)
	}
}
