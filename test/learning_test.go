package test

import (
	"os"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

func TestOnlySuccessfulLoginUpdatesProfile(t *testing.T) {
	f := newFixture(t)
	const wrong = "plum-Harbour8"
	f.expectResult(f.runLogin(wrong, buildSteadyScript(wrong)), harness.AuthErr, policy.CauseNoProfile)
	f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-setcred=false"), harness.Success, anyCause)
	f.expectResult(f.runLogin(password, nil), harness.Success, policy.CauseNothingTyped)

	// A retry on the same handle must not commit the failed try before it.
	l := f.beginLogin("-tries", "2")
	f.requireNoError(f.SendKeys(buildSteadyScript(wrong)))
	f.requireNoError(l.AnswerPrompt(wrong))
	f.expectResult(f.finishLogin(l, password), harness.Success, policy.CauseNothingTyped)

	samples := f.getStatus().Samples
	if files, _ := os.ReadDir(f.Path("state", "accounts")); samples != 0 || len(files) != 0 {
		t.Fatalf("sample count is %d and the store holds %v, expected 0 and no files", samples, files)
	}
	f.runLogin(password, f.nextGenuineScript())
	if status := f.getStatus(); status.Samples != 1 || status.State != policy.Learning {
		t.Errorf("status is %+v after one login, expected learning with 1 sample", status)
	}
}

func TestWatchingAcceptsImpostorWithoutUpdate(t *testing.T) {
	f := newSettledFixture(t)
	before := f.getStatus()
	for range 8 {
		f.expectResult(f.runLogin(password, f.nextImpostorScript()), harness.Success, policy.CauseMismatch)
	}
	if after := f.getStatus(); after.State != policy.Watching || after.Samples != before.Samples || after.RecentMisses < 8 {
		t.Errorf("unexpected transition from %+v to %+v", before, after)
	}
	if _, err := f.EnforceAccount("alice"); err == nil {
		t.Error("enforce succeeded, expected an error because recent logins were mismatches")
	}
	f.expectGenuineAccepted()
}

func TestDifferentKeySequenceDoesNotReplaceWatchingProfile(t *testing.T) {
	f := newSettledFixture(t)
	before := f.getStatus().Samples
	for range 2 * policy.LoginsToReplace {
		f.expectResult(f.runLogin(password, buildSteadyScript(strings.Repeat("x", len(password)))), harness.Success, anyCause)
	}
	if after := f.getStatus(); after.Samples != before || !after.Settled || after.Notice == "" {
		t.Errorf("sample count was %d and status is %+v, expected the same settled profile and a notice", before, after)
	}
	f.expectGenuineAccepted()
}

func TestSettledProfileHasDailyUpdateLimit(t *testing.T) {
	f := newSettledFixture(t)
	// Each day starts at noon UTC, far from the midnight at which the count is reset.
	const day, documentedLimit = 24 * time.Hour, 20
	f.requireNoError(f.AdvanceClock(time.Until(time.Now().Truncate(day).Add(day / 2))))
	for _, c := range []struct{ loginCount, expected uint32 }{{documentedLimit + 8, documentedLimit}, {1, 1}} {
		f.requireNoError(f.AdvanceClock(day))
		before := f.getStatus().Samples
		for range c.loginCount {
			f.expectGenuineAccepted()
		}
		if learned := f.getStatus().Samples - before; learned != c.expected {
			t.Errorf("%d logins in a day added %d samples, expected %d", c.loginCount, learned, c.expected)
		}
	}
}

func TestProfileReplacementRequiresThreeConsecutiveLogins(t *testing.T) {
	f := newSettledFixture(t)
	const typo = "plum-Harbour8"
	loginWithTypo := func() {
		t.Helper()
		f.expectResult(f.runLogin(typo, buildSteadyScript(typo), "-service", "admits-anyone"), harness.Success, anyCause)
	}
	for range 2 {
		loginWithTypo()
		loginWithTypo()
		if status := f.getStatus(); !status.Settled || !status.Changing {
			t.Fatalf("status is %+v after two logins, expected Settled and Changing", status)
		}
		f.expectGenuineAccepted()
	}

	f.setPassword("a new one, at length")
	for range 3 {
		f.runLogin(f.password, f.nextGenuineScript())
	}
	if status := f.getStatus(); status.State != policy.Learning || status.Samples != 3 || status.Changing {
		t.Errorf("status is %+v after three logins, expected learning with 3 samples", status)
	}
}

func TestCleanShutdownFlushesPendingUpdates(t *testing.T) {
	f := newFixture(t)
	for range 6 {
		f.runLogin(password, f.nextGenuineScript())
		f.restartDaemon("")
	}
	if samples := f.getStatus().Samples; samples != 6 {
		t.Errorf("sample count is %d, expected 6", samples)
	}
}
