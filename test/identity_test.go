package test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

func (f *fixture) getAccountStatus(user string) (status api.AccountStatus) {
	f.t.Helper()
	f.requireNoError(json.Unmarshal([]byte(f.requireCLI("status", user, "--json")), &status))
	return status
}

func (f *fixture) runLoginAs(user, text string, keys typist.Script, flags ...string) harness.Result {
	f.t.Helper()
	result, err := f.RunLogin(user, text, keys, flags...)
	f.requireNoError(err)
	return result
}

func TestEnforcementFollowsThePerson(t *testing.T) {
	for name, c := range map[string]struct {
		user  string
		uid   int // zero for an alias
		stale bool
	}{
		"rename":            {"alicia", aliceUID, true},
		"new uid":           {"alice", 4007, true},
		"new uid and case":  {"Alice", 4007, true},
		"second name":       {"ally", 0, false},
		"directory's case":  {"Alice", 0, false},
		"directory's realm": {"alice@corp", 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newEnforcedFixture(t)
			if c.uid == 0 {
				f.requireNoError(f.AddAlias(c.user, "alice"))
			} else {
				f.requireNoError(errors.Join(f.RemoveUser("alice"), f.SetUser(c.user, c.uid, password)))
			}
			if status, list := f.getAccountStatus(c.user), f.requireCLI("status", "--all"); status.State != policy.Enforcing || strings.Contains(list, "stale") != c.stale {
				t.Errorf("status is %+v, and the list is\n%s", status, list)
			}
			f.requireNoError(f.StopDaemon())
			f.expectResult(f.runLoginAs(c.user, password, nil), harness.AuthErr, anyCause)
			f.requireNoError(f.StartDaemon(""))

			// A wrong password does not make it a new person's.
			f.expectResult(f.runLoginAs(c.user, "a guess", nil), harness.AuthErr, anyCause)
			f.expectResult(f.runLoginAs(c.user, password, nil, "-rhost", remoteHost), harness.AuthErr, policy.CauseNotAtSeat)
			f.expectResult(f.runLoginAs(c.user, password, f.nextImpostorScript()), harness.AuthErr, policy.CauseMismatch)
			f.expectResult(f.runLoginAs(c.user, password, f.nextGenuineScript()), harness.Success, policy.CauseMatch)
			f.expectResult(f.runLoginAs(c.user, password+f.recoveryCodes[0], nil), harness.Success, policy.CauseRecoveryCode)
			if list := f.requireCLI("status", "--all"); strings.Count(list, "\n") != 2 || !strings.Contains(list, "enforcing") {
				t.Errorf("expected one enforced account in\n%s", list)
			}
			f.requireCLI("unenforce", c.user)
			f.expectResult(f.runLoginAs(c.user, password, nil), harness.Success, anyCause)
		})
	}
}

func TestNewPersonInheritsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		user string
		uid  int
	}{"reused uid": {"carol", aliceUID}, "reused name": {"alice", 4007}} {
		t.Run(name, func(t *testing.T) {
			f := newEnforcedFixture(t)
			f.requireNoError(f.SetUser(c.user, c.uid, "her own"))
			f.expectResult(f.runLoginAs(c.user, "her own", nil, "-rhost", remoteHost), harness.Success, policy.CauseOtherPerson)
			f.requireNoError(harness.WaitUntil("the new account", func() bool { return f.getAccountStatus(c.user).State == policy.Learning }))
			if status := f.getAccountStatus(c.user); status.Samples != 0 || status.CodesLeft != 0 || !strings.Contains(f.requireCLI("status", "--all"), "stale") {
				t.Errorf("status is %+v, expected nothing inherited and a stale entry in the list", status)
			}
			f.requireNoError(f.StopDaemon())
			f.expectResult(f.runLoginAs(c.user, "her own", nil), harness.Success, anyCause)
		})
	}
}

func TestRenamedAccountAllowsNoSecondPasswordPrompt(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(f.SetUser("alicia", aliceUID, password))
	f.writePromptingStack("prompting.so", "")
	f.requireNoError(f.WriteStack("asks-again", "auth KEYTEMPO\nauth required "+f.Path("prompting.so")+" "+password+" always [Password: ]"))
	for _, firstEntry := range []string{"", "a guess"} {
		login, err := f.BeginLogin("alicia", "-service", "asks-again")
		f.requireNoError(errors.Join(err, login.AnswerPrompt(firstEntry)))
		if actual := f.finishLogin(login, password); actual.Status == harness.Success {
			t.Errorf("after %q: the password alone logged in", firstEntry)
		}
	}
	if _, _, err := f.RunCLI("", "codes", "alicia"); err == nil || f.getAccountStatus("alicia").State != policy.Enforcing {
		t.Error("expected the account to stay enforced, and root's command to wait for a login")
	}
}

func TestRenameOntoOldFilesKeepsEnforcement(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(os.CopyFS(f.Path("state", "accounts", "4001-alicia"), os.DirFS(f.accountFilePath(""))))
	f.requireNoError(f.SetUser("alicia", aliceUID, password))
	f.expectResult(f.runLoginAs("alicia", password, nil), harness.AuthErr, policy.CauseNothingTyped)
	f.expectResult(f.runLoginAs("alicia", password+f.recoveryCodes[0], nil), harness.Success, policy.CauseRecoveryCode)
}

// A kill in store.MoveAccount can leave the new marker without files.
func TestInterruptedMoveIsCompleted(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(errors.Join(f.SetUser("alicia", aliceUID, password), os.WriteFile(f.Path("state", "enforced", "4001-alicia"), nil, 0o600)))
	f.expectResult(f.runLoginAs("alicia", "a guess", nil), harness.AuthErr, policy.CauseUnknownPassword)
	f.expectResult(f.runLoginAs("alicia", password, f.nextGenuineScript()), harness.Success, policy.CauseMatch)
	if markers, err := os.ReadDir(f.Path("state", "enforced")); err != nil || len(markers) != 1 {
		t.Errorf("markers are %v, %v; expected one", markers, err)
	}
}

func TestFailedLookupDoesNotAdmitEnforcedAccount(t *testing.T) {
	f := newEnforcedFixture(t)
	// The user is unknown to the module, and back by the time that pam_unix asks.
	f.requireNoError(os.Link(f.Path("passwd"), f.Path("passwd.saved")))
	f.requireNoError(f.WriteStack("flaky", "auth KEYTEMPO\nauth optional pam_exec.so /bin/mv "+f.Path("passwd.saved")+" "+f.Path("passwd")+"\nauth required pam_unix.so"))
	f.requireNoError(f.RemoveUser("alice"))
	if actual := f.runLogin(password, nil, "-service", "flaky"); actual.Status != harness.AuthErr || len(actual.Prompts) != 1 {
		t.Errorf("result is %+v, expected AuthErr after a prompt", actual)
	}
	f.requireNoError(os.Remove(f.Path("state", "enforced", "4001-alice")))
	if actual := f.runLogin(password, nil, "-service", "flaky"); actual.Status != harness.Success {
		t.Errorf("without the marker: result is %+v, expected the stack to admit the password", actual)
	}
}

func TestLostStateDirectoryIsReportedAndLearnsNothing(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(os.RemoveAll(f.Path("state")))
	for _, restart := range []bool{false, true} {
		before := len(f.FindLogEntries("enforcement lost"))
		if restart {
			f.restartDaemon("")
		}
		f.runLogin(password, f.nextImpostorScript())
		entries, status := f.FindLogEntries("enforcement lost"), f.getAccountStatus("alice")
		if len(entries) == before || entries[before]["level"] != "ERROR" || !status.Lost || status.Samples != 0 {
			t.Errorf("restart %t: log entries are %v, and status is %+v", restart, entries, status)
		}
	}
	f.expectCLIOutput("alice.*lost", "status", "--all")
	f.requireCLI("unenforce", "alice")
	f.runLogin(password, f.nextGenuineScript())
	if status := f.getAccountStatus("alice"); status.Lost || status.Samples != 1 {
		t.Errorf("after unenforce: status is %+v, expected one sample", status)
	}
}

func TestMarkerDeletedFromRescueSystemIsLogged(t *testing.T) {
	f := newEnforcedFixture(t)
	f.requireNoError(errors.Join(f.StopDaemon(), os.Remove(f.Path("state", "enforced", "4001-alice")), f.StartDaemon("")))
	if status := f.getAccountStatus("alice"); len(f.FindLogEntries("unenforced")) != 1 || status.Lost || status.State != policy.Watching {
		t.Errorf("status is %+v, expected watching and a log entry", status)
	}
}

func TestOneCorruptRecordLosesNothing(t *testing.T) {
	f := newTOTPFixture(t)
	for _, name := range []string{"record.json", "record.copy.json"} {
		for _, corrupt := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 0) }} {
			spent := f.recoveryCodes[0]
			f.redeemRecoveryCode(nil)
			before := f.getStatus()
			f.requireNoError(errors.Join(f.StopDaemon(), corrupt(f.accountFilePath(name)), f.StartDaemon("")))
			if after := f.getStatus(); after != before {
				t.Errorf("%s: status went from %+v to %+v", name, before, after)
			}
			f.expectResult(f.runLogin(password+spent, nil), harness.AuthErr, policy.CauseUnknownPassword)
			f.expectGenuineAccepted()
			f.redeemTOTP()
		}
	}
}

func TestPromptOpenedBeforeEnforceWaitsForConflicts(t *testing.T) {
	f := newSettledFixture(t)
	waiting := f.beginLogin()
	f.enforceAccount()
	genuine := f.beginLogin()
	f.requireNoError(errors.Join(f.SendKeys(f.nextGenuineScript()), waiting.SendAnswer(password)))
	f.requireNoError(genuine.SendAnswer(password))
	for _, login := range []*harness.Login{waiting, genuine} {
		f.expectResult(f.finishLogin(login, password), harness.AuthErr, policy.CauseClaimConflict)
	}
}

func TestWaitingPromptCannotTakeTypingOfOtherServices(t *testing.T) {
	f := newEnforcedFixture(t)
	f.restartDaemon(`exempt_services = ["debian-faillock"]`)
	waiting, exempt := f.beginLogin(), f.beginLogin("-service", "debian-faillock")
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.expectResult(f.finishLogin(waiting, password), harness.AuthErr, policy.CauseClaimConflict)
	if actual := f.finishLogin(exempt, password); actual.Status != harness.Success {
		t.Errorf("the exempt login's result is %+v", actual)
	}

	// A look-back locker calls PAM only after the waiting prompt has made its claim.
	f.restartDaemon(`look_back_services = ["locker"]`)
	thief, locker := f.connectClient(), f.connectClient()
	f.requireNoError(errors.Join(thief.beginAttempt("su", "tty1"), f.SendKeys(f.nextGenuineScript())))
	finished := make(chan error)
	go func() { finished <- thief.finishAttempt(password) }()
	f.requireNoError(errors.Join(locker.beginAttempt("locker", "tty1"), locker.finishAttempt(password), <-finished))
	if proceeded := f.FindLogEntries("proceed"); len(proceeded) != 1 {
		t.Errorf("expected only the exempt login among %v", proceeded)
	}
}
