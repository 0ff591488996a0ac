package test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

const totpSecret, totpPeriod = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP", 30 * time.Second

func (f *fixture) importTOTP() {
	f.t.Helper()
	// As an editor on Windows saves it.
	f.requireNoError(os.WriteFile(f.Path("secret"), []byte("\ufeff"+strings.ToLower(totpSecret)+"\r\n"), 0o600))
	f.requireCLI("totp", "add", "alice", "--secret-file", f.Path("secret"))
}

func newTOTPFixture(t testing.TB) *fixture {
	f := newEnforcedFixture(t)
	f.importTOTP()
	return f
}

// generateTOTP returns the code for stepOffset steps from now on the daemon's clock.
func (f *fixture) generateTOTP(secret string, stepOffset int) string {
	code, err := totp.GenerateCode(secret, f.Now().Add(time.Duration(stepOffset)*totpPeriod))
	f.requireNoError(err)
	return code
}

// nextTOTP moves the daemon's clock to the start of a step whose neighbours are unused, and returns its code.
func (f *fixture) nextTOTP() string {
	f.requireNoError(f.AdvanceClock(f.Now().Truncate(totpPeriod).Add(4 * totpPeriod).Sub(f.Now())))
	return f.generateTOTP(totpSecret, 0)
}

// redeemTOTP logs in at the seat with a genuine sample and a TOTP code.
func (f *fixture) redeemTOTP() {
	f.t.Helper()
	code := f.nextTOTP()
	f.expectResult(f.runLogin(f.password+code, f.nextGenuineScript().Concat(buildSteadyScript(code))), harness.Success, policy.CauseTOTP)
}

func TestTOTPIsValidOnceWithinOneStep(t *testing.T) {
	f := newTOTPFixture(t)
	for stepOffset, expected := range map[int]bool{-2: false, -1: true, 0: true, 1: true, 2: false} {
		f.nextTOTP()
		text := password + f.generateTOTP(totpSecret, stepOffset)
		if actual := f.runLogin(text, nil, "-rhost", remoteHost); (actual.Status == harness.Success) != expected {
			t.Errorf("%d steps off: result is %+v", stepOffset, actual)
		}
		f.restartDaemon("")
		f.expectResult(f.runLogin(text, nil), harness.AuthErr, policy.CauseWrongTOTP)
		f.redeemTOTP()
	}
	if status := f.getStatus(); status.CodesLeft != 10 {
		t.Errorf("status is %+v, expected no recovery code to be spent", status)
	}
}

func TestTOTPGuessesAreThrottledAcrossRestarts(t *testing.T) {
	for _, newPassword := range []bool{false, true} {
		t.Run(fmt.Sprint("new password ", newPassword), func(t *testing.T) {
			f := newTOTPFixture(t)
			if newPassword {
				f.setPassword("a new one, at length")
			}
			guessCount := map[bool]int{false: 60, true: 12}[newPassword]
			for i := range guessCount {
				f.expectResult(f.runLogin(fmt.Sprintf("%s%06d", f.password, i), nil, "-rhost", remoteHost), harness.AuthErr, anyCause)
			}
			f.restartDaemon("")
			f.expectResult(f.runLogin(f.password+f.nextTOTP(), nil), harness.AuthErr, anyCause)
			if newPassword {
				f.requireNoError(f.AdvanceClock(time.Hour))
			} else {
				f.expectCLIOutput("too many wrong codes", "status", "alice")
				f.expectGenuineAccepted()
				f.expectResult(f.runLogin(f.password+f.nextTOTP(), nil), harness.AuthErr, policy.CauseTOTPThrottled)
				f.redeemRecoveryCode(nil)
			}
			f.redeemTOTP()
		})
	}
}

func TestGuessesWithoutPasswordBlockNothing(t *testing.T) {
	f := newTOTPFixture(t)
	for i := range 12 {
		f.expectResult(f.runLogin(fmt.Sprintf("a guess%06d", i), nil, "-rhost", remoteHost), harness.AuthErr, policy.CauseUnknownPassword)
	}
	f.expectResult(f.runLogin(password+f.generateTOTP(totpSecret, 0), nil), harness.Success, policy.CauseTOTP)
	f.expectGenuineAccepted()
}

func TestGuessesWithOldPasswordDoNotBlockNewOne(t *testing.T) {
	f := newTOTPFixture(t)
	f.setPassword(newPassword)
	for range policy.LoginsToReplace + 1 {
		f.redeemTOTP()
		for i := range 6 {
			f.runLogin(fmt.Sprintf("%s%06d", password, i), nil)
		}
		if status := f.getAccountStatus("alice"); status.TOTPBlockedUntil != 0 {
			t.Fatalf("status is %+v, expected no block", status)
		}
	}
}

func TestPasswordEndingInSixDigits(t *testing.T) {
	f := newFixture(t)
	f.setPassword("plum-207914")
	f.settleProfile()
	f.importTOTP()
	// With an authenticator, one call enforces.
	if codes := strings.Fields(f.requireCLI("enforce", "alice", "--pam-dir", f.Path("pam.d"))); len(codes) != 10 || f.getStatus().State != policy.Enforcing {
		t.Fatalf("enforce printed %d codes, and status is %+v", len(codes), f.getStatus())
	}
	f.expectGenuineAccepted()
	f.expectImpostorRejected()
	f.redeemTOTP()
}

func TestTOTPAddAsksForCodeAndTellsOwner(t *testing.T) {
	f := newEnforcedFixture(t)
	session := f.startCLISession("totp", "add", "alice")
	if !session.answerPrompt("the app shows: ", "000000x", nil) {
		t.Fatalf("no prompt in %q", session.transcript)
	}
	match := regexp.MustCompile(`(?s)█.*secret: (\w{32})\n`).FindSubmatch(session.transcript)
	if match == nil || f.runLogin(password+f.generateTOTP(string(match[1]), 0), nil).Status == harness.Success {
		t.Fatalf("expected a QR code and a secret that does not work yet in %q", session.transcript)
	}
	secret := string(match[1])
	confirmation := f.generateTOTP(secret, 0)
	session.answerPrompt("Try again: ", confirmation, nil)
	session.expectExit(0)
	f.expectResult(f.runLogin(password+confirmation, nil), harness.AuthErr, policy.CauseWrongTOTP)
	f.expectResult(f.runLogin(password+f.generateTOTP(secret, 1), nil), harness.Success, policy.CauseTOTP)
	f.expectMessage(f.runLogin(password, f.nextGenuineScript()), "an authenticator was added or removed")

	f.requireCLI("totp", "remove", "alice")
	f.requireNoError(f.AdvanceClock(time.Hour))
	f.expectResult(f.runLogin(password+f.generateTOTP(secret, 0), nil), harness.AuthErr, policy.CauseUnknownPassword)
	if strings.Contains(f.ReadLog(), secret) {
		t.Error("the log has the secret")
	}
}

func TestSecondFactorIsSpentOnlyWithRightPassword(t *testing.T) {
	f := newTOTPFixture(t)
	oldPassword := f.password
	f.setPassword("a new one, at length")
	f.redeemRecoveryCode(f.nextGenuineScript()) // leaves a candidate, which a failure must not wipe
	for _, factor := range []string{f.recoveryCodes[0], f.nextTOTP()} {
		before, err := f.TakeSnapshot("alice")
		f.requireNoError(err)
		for _, prefix := range []string{"", f.password + " ", "a new one, at lenght", oldPassword} {
			f.expectResult(f.runLogin(prefix+factor, buildSteadyScript(prefix+factor)), harness.AuthErr, anyCause)
		}
		after, err := f.TakeSnapshot("alice")
		f.requireNoError(err)
		for _, name := range []string{"record.json", "profile", "candidate"} {
			if path := "accounts/4001-alice/" + name; string(before[path]) != string(after[path]) || before[path] == nil {
				t.Errorf("the failed attempts changed %s", name)
			}
		}
		// polkit never calls pam_setcred, and must still spend the factor.
		f.expectResult(f.runLogin(f.password+factor, nil, "-setcred=false"), harness.Success, anyCause)
		f.expectResult(f.runLogin(f.password+factor, nil), harness.AuthErr, anyCause)
	}
}

func TestRestartBetweenFinishAndCommitLosesNothing(t *testing.T) {
	f := newEnforcedFixture(t)
	finishAndKill := func(text string, keys typist.Script) {
		c := f.connectClient()
		f.requireNoError(errors.Join(c.beginAttempt("login", "tty1"), f.SendKeys(keys), c.finishAttempt(text), f.KillDaemon(), f.StartDaemon("")))
	}
	recording := f.nextGenuineScript()
	finishAndKill(password, recording)
	f.expectResult(f.runLogin(password, recording), harness.AuthErr, policy.CauseReplay)
	f.expectGenuineAccepted()
	f.expectResult(f.runLogin(password, recording), harness.AuthErr, policy.CauseReplay)

	f.setPassword("a new one, at length")
	code := f.recoveryCodes[0]
	finishAndKill(f.password+code, f.nextGenuineScript().Concat(buildSteadyScript(code)))
	if status := f.getStatus(); status.CodesLeft != 9 || !status.Changing || status.RelearnUntil == 0 {
		t.Errorf("status is %+v, expected a spent code and its candidate", status)
	}
}

func TestOldCodesWorkIfNewOnesCannotBeShown(t *testing.T) {
	f := newEnforcedFixture(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	f.requireNoError(err)
	defer full.Close()
	command := f.NewCommand("keytempo", "codes", "alice")
	if command.Stdout = full; command.Run() == nil {
		t.Error("codes succeeded without showing them")
	}
	f.redeemRecoveryCode(nil)
}
