package test

import (
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/model"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

const newPassword = "a new one, at length"

func TestNoLoginGoesUnjudgedAfterPasswordChange(t *testing.T) {
	f := newTOTPFixture(t)
	f.setPassword(newPassword)
	f.expectResult(f.runLogin(f.password, f.nextGenuineScript()), harness.AuthErr, policy.CauseUnknownPassword)
	f.redeemRecoveryCode(nil, "-rhost", remoteHost)
	for range model.MinSamplesToScore {
		if status := f.getAccountStatus("alice"); !status.NeedsSecondFactor || status.RelearnUntil == 0 {
			t.Fatalf("status is %+v, expected NeedsSecondFactor and a deadline", status)
		}
		for _, keys := range []typist.Script{f.nextImpostorScript(), f.nextGenuineScript(), nil} {
			f.expectResult(f.runLogin(f.password, keys), harness.AuthErr, anyCause)
		}
		f.redeemTOTP()
	}
	if status := f.getAccountStatus("alice"); status.NeedsSecondFactor {
		t.Fatalf("status is %+v, expected the rhythm to suffice", status)
	}
	f.expectImpostorRejected()
	f.redeemTOTP()
	f.settleProfile()
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
}

func TestEnrollTeachesNewPasswordOnlyAfterSecondFactor(t *testing.T) {
	f := newTOTPFixture(t)
	f.setPassword(newPassword)
	expectEnrollRefused := func() {
		t.Helper()
		session := f.startEnroll()
		for range 2 {
			session.answerPrompt(passwordPrompt, f.password, f.nextImpostorScript())
		}
		session.expectExit(1, "refused twice in a row")
	}
	expectEnrollRefused()
	f.redeemTOTP()
	f.requireNoError(f.AdvanceClock(policy.GrantTTL + time.Second))
	expectEnrollRefused()

	f.redeemTOTP()
	// The grant serves enroll alone, and no locker or sudo in the same session.
	f.expectResult(f.runLogin(f.password, f.nextImpostorScript(), "-service", "locker"), harness.AuthErr, anyCause)
	session := f.startEnroll()
	for typed := 0; typed < loginsToSettle && session.answerPrompt(passwordPrompt, f.password, f.nextGenuineScript()); {
		typed++
	}
	session.expectExit(0, "alice: enforcing")
	f.expectGenuineAccepted()
	f.expectImpostorRejected()
}

func TestRelearningEndsAtDeadlineWhateverTheClockDoes(t *testing.T) {
	const day = 24 * time.Hour
	f := newTOTPFixture(t)
	f.setPassword(newPassword)
	for range model.MinSamplesToScore {
		f.redeemTOTP()
	}
	for _, c := range []struct {
		step       time.Duration
		relearning bool
	}{{14*day - time.Hour, true}, {time.Hour, false}, {-3650 * day, false}, {3650 * day, false}} {
		f.requireNoError(f.AdvanceClock(c.step))
		f.expectImpostorRejected()
		f.redeemRecoveryCode(f.nextGenuineScript()) // which must not restart relearning
		if status := f.getStatus(); (status.RelearnUntil != 0) != c.relearning {
			t.Errorf("after a step of %v: status is %+v", c.step, status)
		}
	}
}

func TestUnlearnablePasswordDoesNotStrandOwner(t *testing.T) {
	f := newTOTPFixture(t)
	for _, text := range []string{"k9f", strings.Repeat("abc", 43)} {
		f.setPassword(text)
		f.expectMessage(f.runLogin("", nil, "-service", "passwd", "-passwd", "-setcred=false"), "4 to 128 keys")
		for range 3 {
			code := f.nextTOTP()
			f.expectResult(f.runLogin(text+code, buildSteadyScript(text+code)), harness.Success, policy.CauseTOTP)
		}
		f.expectResult(f.runLogin(text, buildSteadyScript(text)), harness.AuthErr, policy.CauseKeyCount)
		f.expectCLIOutput("each login takes an authenticator code.*4 to 128 keys", "status", "alice")
	}
}

func TestMismatchesWithOldPasswordDoNotLockNewOne(t *testing.T) {
	f := newTOTPFixture(t)
	oldImpostor := f.impostor
	missWithOldPassword := func() {
		for range policy.MaxConsecutiveFailures {
			f.expectResult(f.runLogin(password, typist.BuildScript(password, oldImpostor.NextSample())), harness.AuthErr, anyCause)
		}
	}
	f.setPassword(newPassword)
	for range model.MinSamplesToScore {
		f.redeemTOTP()
		if missWithOldPassword(); f.getStatus().Locked {
			t.Fatal("the account is locked")
		}
	}
	f.expectGenuineAccepted()
}

func TestPauseAdmitsNewPassword(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireCLI("pause", "alice")
	f.setPassword(newPassword)
	f.expectResult(f.runLogin(f.password, f.nextImpostorScript()), harness.Success, policy.CausePaused)
	if status := f.getAccountStatus("alice"); status.NeedsSecondFactor || status.Changing {
		t.Errorf("status is %+v, expected that the password alone logs in and teaches nothing", status)
	}
}

func TestClockStepsNeitherErasePauseNorLock(t *testing.T) {
	const year = 365 * 24 * time.Hour
	f := newEnforcedFixture(t)
	f.requireCLI("pause", "alice")
	f.requireNoError(f.AdvanceClock(year))
	f.expectGenuineAccepted()
	f.requireNoError(f.AdvanceClock(-year))
	f.expectResult(f.runLogin(password, nil), harness.Success, policy.CausePaused)

	f.requireCLI("pause", "alice", "--days", "0")
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
	f.requireNoError(f.AdvanceClock(-54 * time.Hour))
	f.expectImpostorRejected()
	f.expectGenuineAccepted()
}
