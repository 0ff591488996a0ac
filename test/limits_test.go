package test

import (
	"strings"
	"testing"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/test/harness"
)

// newMemoryLimitedFixture returns an enforced fixture whose daemon has memory for a few key
// derivations and little else.
func newMemoryLimitedFixture(t *testing.T) *fixture {
	t.Helper()
	f := newEnforcedFixture(t)
	f.expectGenuineAccepted()
	f.requireNoError(f.LimitDaemonMemory(256 << 20))
	return f
}

func (f *fixture) expectBusError(err error, expectedName string) {
	f.t.Helper()
	if name := api.GetErrorName(err); name != expectedName {
		f.t.Errorf("error is %v with the name %q, expected %q", err, name, expectedName)
	}
}

func TestOversizedTextIsRejected(t *testing.T) {
	f := newMemoryLimitedFixture(t)
	long := strings.Repeat("s", 257)
	f.expectBusError(f.connectClient().beginAttempt(long, ""), api.ErrorNameLimitExceeded)
	if actual := f.runLogin(password, nil, "-tty", long); actual.Status != harness.AuthErr || len(f.FindLogEntries("not judged")) < 2 {
		t.Errorf("oversized tty: result is %+v, expected AuthErr and a log entry", actual)
	}
	// Their total size exceeds the memory limit.
	huge := strings.Repeat("s", 30<<20)
	for range 10 {
		f.expectBusError(f.connectClient().beginAttempt(huge, ""), api.ErrorNameInvalidArgs)
	}

	c := f.connectClient()
	f.requireNoError(c.beginAttempt("login", ""))
	f.expectBusError(c.finishAttempt(strings.Repeat("p", 1024)), api.ErrorNameLimitExceeded)
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))
	if actual := f.runLogin(strings.Repeat("p", 1024), nil); actual.Status != harness.AuthErr {
		t.Errorf("oversized password: result is %+v, expected AuthErr", actual)
	}
	f.expectGenuineAccepted()
}

func TestKeyCountOutOfRangeDoesNotUpdateProfile(t *testing.T) {
	f := newFixture(t)
	f.requireNoError(f.LimitDaemonMemory(256 << 20))
	f.expectResult(f.runLogin(password, buildSteadyScript("k9f2")), harness.Success, policy.CauseKeyCount)
	keyMismatchReason := f.ReadLastDecision()["reason"]
	for _, text := range []string{"k9f", strings.Repeat("abc", 43)} {
		f.setPassword(text)
		f.expectResult(f.runLogin(text, buildSteadyScript(text)), harness.Success, policy.CauseKeyCount)
		if actual := f.ReadLastDecision()["reason"]; actual != keyMismatchReason {
			t.Errorf("reason %q reveals the password length, expected %q as for any other key mismatch", actual, keyMismatchReason)
		}
	}
	if samples := f.getStatus().Samples; samples != 0 {
		t.Errorf("sample count is %d, expected 0", samples)
	}
}

func TestPasswordIsExtractedAfterStrokeBufferOverflow(t *testing.T) {
	f := newMemoryLimitedFixture(t)
	l, filler := f.beginLogin(), buildSteadyScript(strings.Repeat("x", 100))
	for range 2000 {
		f.requireNoError(f.SendKeysAt(filler, evdev.Now()-filler.Duration()-10*time.Second))
	}
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	f.expectResult(f.finishLogin(l, password), harness.Success, policy.CauseMatch)
}

func TestAttemptQuotaReservesConsoleCapacity(t *testing.T) {
	f := newMemoryLimitedFixture(t)
	var flood []*busClient
	for len(flood) < 200 {
		c := f.connectClient()
		if c.beginAttempt("su", "pts/1") != nil {
			break
		}
		flood = append(flood, c)
	}
	if len(flood) != 64 {
		t.Fatalf("%d attempts were accepted, expected 64", len(flood))
	}
	f.expectGenuineAccepted()

	for _, c := range flood {
		c.disconnect()
	}
	f.requireNoError(harness.WaitUntil("the attempts to end", func() bool { return !f.IsKeyboardOpen() }))
	f.requireNoError(f.connectClient().beginAttempt("su", "pts/1"))
}
