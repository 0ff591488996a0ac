package test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"keytempo/daemon/api"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
	"keytempo/test/harness"
)

func measureDuration(step func()) time.Duration {
	start := time.Now()
	step()
	return time.Since(start)
}

// addAccounts copies alice's record until the store holds the given number of accounts.
func (f *fixture) addAccounts(accounts int) {
	record, err := os.ReadFile(f.accountFilePath("record.json"))
	f.requireNoError(err)
	for i := range accounts - 1 {
		dir := f.Path("state", "accounts", fmt.Sprintf("%d-user%d", 10_000+i, i))
		f.requireNoError(errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(dir+"/record.json", record, 0o600)))
	}
	unix.Sync() // keeps this writeback out of the first logins' latency
}

// newFullProfileFixture returns an enforced fixture whose profile holds the maximum number of
// samples, and so is the slowest to open.
func newFullProfileFixture(b *testing.B, keys int) *fixture {
	f := newFixture(b)
	f.requireNoError(f.WriteStack("login-without", "auth required pam_unix.so nullok"))
	f.setPassword(strings.Repeat("abcdefgh", keys/8))
	f.settleProfile()
	f.enforceAccount()

	_, key, entry := f.openProfile()
	for range 200 {
		keyTimes := f.genuine.NextSample()
		sample, err := keyTimes.Sample()
		f.requireNoError(errors.Join(err, entry.Profile.Learn(sample)))
	}
	f.requireNoError(store.New(f.Path("state")).SealEntry(aliceID, policy.ProfileSlot, key, entry))
	return f
}

// timings maps each part of a repeated step to its measured durations.
type timings map[string][]time.Duration

func (t timings) record(part string, duration time.Duration) time.Duration {
	t[part] = append(t[part], duration)
	return duration
}

// reportMedians runs step repeatedly and reports each part's median duration. It restores the store
// after each step, so that neither the daily update limit nor the failure allowance is reached.
func (f *fixture) reportMedians(b *testing.B, accounts int, step func(timings)) {
	times := timings{}
	alone, err := f.TakeSnapshot("alice")
	f.requireNoError(err)
	f.addAccounts(accounts)
	for b.Loop() {
		step(times)
		f.requireNoError(f.RestoreSnapshot("alice", alone))
		unix.Sync() // keeps this writeback out of the next login's latency
	}
	b.ReportMetric(0, "ns/op")
	for part, duration := range times {
		slices.Sort(duration)
		b.ReportMetric(duration[len(duration)/2].Seconds()*1000, "ms/"+part)
	}
}

// requireLatency checks the status, and returns the time from Enter to the end of pam_authenticate.
func (f *fixture) requireLatency(actual harness.Result, expected harness.PAMStatus) time.Duration {
	if actual.Status != expected {
		f.t.Fatalf("result is %+v with reason %q, expected status %d", actual, f.ReadLastCause(), expected)
	}
	f.getStatus() // waits for the profile update
	return actual.ResultLatency
}

func (f *fixture) measureLogin(t timings) {
	alone := t.record("pam_unix", f.requireLatency(f.runLogin(f.password, nil, "-service", "login-without"), harness.Success))
	both := t.record("both", f.requireLatency(f.runLogin(f.password, f.nextGenuineScript()), harness.Success))
	hash := t.record("Argon2id", measureDuration(func() { kdf.DeriveKey([]byte(f.password), kdf.NewParams()) }))
	t.record("rest", both-alone-hash)
	t.record("status", measureDuration(func() { f.getStatus() }))

	c := f.connectClient()
	defer c.disconnect()
	c.destination = api.RootName
	t.record("Begin", measureDuration(func() { f.requireNoError(c.beginAttempt("login", "tty1")) }))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	t.record("Finish", measureDuration(func() { f.requireNoError(c.finishAttempt(f.password)) }))
	t.record("Commit", measureDuration(func() { f.requireNoError(c.callMethod("Commit", c.attemptID, true).Err) }))
}

// BenchmarkLogin compares Debian's stack without the module and with it.
func BenchmarkLogin(b *testing.B) {
	for _, c := range []struct{ keys, accounts int }{{8, 1}, {16, 1}, {128, 1}, {8, 10_000}, {16, 10_000}, {128, 10_000}} {
		b.Run(fmt.Sprintf("%d keys/%d accounts", c.keys, c.accounts), func(b *testing.B) {
			f := newFullProfileFixture(b, c.keys)
			f.reportMedians(b, c.accounts, f.measureLogin)
		})
	}
}

// Most logins occur after the daemon has returned its free memory to the kernel.
func BenchmarkLoginAfterIdle(b *testing.B) {
	f := newFullProfileFixture(b, 16)
	f.reportMedians(b, 1, func(t timings) {
		for range 11 {
			time.Sleep(6 * time.Second)
			login, keys := f.beginLogin(), f.nextGenuineScript()
			time.Sleep(keys.Duration())
			f.requireNoError(f.SendKeys(keys))
			t.record("both", f.requireLatency(f.finishLogin(login, f.password), harness.Success))
			time.Sleep(keys.Duration())
			t.record("pam_unix", f.requireLatency(f.runLogin(f.password, nil, "-service", "login-without"), harness.Success))
		}
	})
}

// A difference between these latencies would reveal that the password was correct.
func BenchmarkRejectionLatency(b *testing.B) {
	f := newFullProfileFixture(b, 16)
	f.reportMedians(b, 1, func(t timings) {
		t.record("rhythm", f.requireLatency(f.runLogin(f.password, f.nextImpostorScript()), harness.AuthErr))
		t.record("password", f.requireLatency(f.runLogin("a guess", f.nextImpostorScript()), harness.AuthErr))
	})
}

func BenchmarkTableOneOfTheMIBEPaper(b *testing.B) {
	f, corpus := newFixture(b), harness.RequireDataset(b, sourceDir, "DSL-StrongPasswordData.csv")
	for b.Loop() {
		f.requireCLI("eval", "--only", "mibe", corpus)
	}
}

func BenchmarkStatusOfTenThousandAccounts(b *testing.B) {
	const accounts = 10_000
	f := newSettledFixture(b)
	f.addAccounts(accounts)
	for b.Loop() {
		if rows := strings.Count(f.requireCLI("status", "--all"), " watching "); rows != accounts {
			b.Fatalf("row count is %d, expected %d", rows, accounts)
		}
	}
}

func BenchmarkIdleDaemon(b *testing.B) {
	f := newEnforcedFixture(b)
	f.expectGenuineAccepted()
	readUsageAfter := func(after time.Duration) harness.ResourceUsage {
		time.Sleep(after)
		usage, err := f.ReadDaemonUsage()
		f.requireNoError(err)
		return usage
	}
	// Long enough for the Go runtime's own timers, of one and two minutes.
	early, late := readUsageAfter(time.Minute), readUsageAfter(4*time.Minute)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(early.ResidentMiB), "MiB")
	b.ReportMetric(float64(late.Wakeups-early.Wakeups), "wakeups/4min")
	b.ReportMetric((late.CPU-early.CPU).Seconds()*1000, "ms-CPU/4min")
}
