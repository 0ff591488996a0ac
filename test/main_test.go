// Package test runs the built module, daemon and CLI together, through real
// libpam and a real bus. Its typists are synthetic unless a test says otherwise.
package test

import (
	"log"
	"os"
	"sync"
	"testing"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

const (
	sourceDir = ".."
	password  = "plum-Harbour7"
	aliceUID  = 4001
	// An IP address, since libpam's audit record would resolve a host name through DNS.
	remoteHost = "192.0.2.1"

	loginsToSettle = 25
)

var aliceID = store.AccountID{UID: aliceUID, Name: "alice"}

var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = harness.BuildPrograms(sourceDir); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// A fixture is a harness with one account, alice. Its methods fail the test on any error.
type fixture struct {
	*harness.Harness
	t             testing.TB
	password      string
	typedKeys     string // the text that the password's keys produce on a US layout
	impostor      *typist.Synthetic
	genuine       *typist.Synthetic
	recoveryCodes []string
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	h, err := harness.Start(sourceDir, buildDir)
	if err != nil {
		t.Fatal(err)
	}
	_, h.UseDefaultHash = t.(*testing.B)
	f := &fixture{Harness: h, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the daemon logged:\n" + h.ReadLog())
		}
		f.requireNoError(h.Close())
	})
	f.setPassword(password)
	return f
}

// newEnforcedFixture returns a fixture in which alice's profile is settled and enforced.
func newEnforcedFixture(t testing.TB) *fixture {
	t.Helper()
	f := newSettledFixture(t)
	f.enforceAccount()
	return f
}

// settledSnapshot caches the store of the first settled fixture. Later fixtures restore it.
var settledSnapshot struct {
	sync.Mutex
	files harness.Snapshot
}

// newSettledFixture returns a fixture in which alice's profile is settled.
func newSettledFixture(t testing.TB) *fixture {
	t.Helper()
	f := newFixture(t)
	settledSnapshot.Lock()
	defer settledSnapshot.Unlock()
	if settledSnapshot.files == nil {
		f.settleProfile()
		files, err := f.TakeSnapshot("alice")
		f.requireNoError(err)
		settledSnapshot.files = files
		return f
	}
	f.requireNoError(f.RestoreSnapshot("alice", settledSnapshot.files))
	for range loginsToSettle {
		f.genuine.NextSample()
	}
	return f
}

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) setPassword(text string) {
	f.t.Helper()
	f.password = text
	f.setTypedKeys(text)
	f.requireNoError(f.SetUser("alice", aliceUID, text))
}

func (f *fixture) setTypedKeys(keys string) {
	f.typedKeys, f.genuine, f.impostor = keys, typist.NewSynthetic(1, len(keys)), typist.NewSynthetic(2, len(keys))
}

func (f *fixture) nextGenuineScript() typist.Script {
	return typist.BuildScript(f.typedKeys, f.genuine.NextSample())
}

func (f *fixture) nextImpostorScript() typist.Script {
	return typist.BuildScript(f.typedKeys, f.impostor.NextSample())
}

func (f *fixture) runLogin(text string, keys typist.Script, flags ...string) harness.Result {
	f.t.Helper()
	result, err := f.RunLogin("alice", text, keys, flags...)
	f.requireNoError(err)
	return result
}

func (f *fixture) beginLogin(flags ...string) *harness.Login {
	f.t.Helper()
	l, err := f.BeginLogin("alice", flags...)
	f.requireNoError(err)
	return l
}

func (f *fixture) finishLogin(l *harness.Login, text string) harness.Result {
	f.t.Helper()
	result, err := l.Finish(text)
	f.requireNoError(err)
	return result
}

// anyCause makes expectResult check the status alone.
const anyCause policy.Cause = ""

// expectResult checks a login's status, and the cause that the daemon logged.
func (f *fixture) expectResult(actual harness.Result, status harness.PAMStatus, cause policy.Cause) {
	f.t.Helper()
	if logged := f.ReadLastCause(); actual.Status != status || cause != anyCause && logged != cause {
		f.t.Fatalf("status is %d with cause %q, expected %d with cause %q", actual.Status, string(logged), status, string(cause))
	}
}

func (f *fixture) expectGenuineAccepted() {
	f.t.Helper()
	f.expectResult(f.runLogin(f.password, f.nextGenuineScript()), harness.Success, policy.CauseMatch)
}

func (f *fixture) expectImpostorRejected() {
	f.t.Helper()
	f.expectResult(f.runLogin(f.password, f.nextImpostorScript()), harness.AuthErr, policy.CauseMismatch)
}

// redeemRecoveryCode logs in with the next recovery code, typed after keys.
func (f *fixture) redeemRecoveryCode(keys typist.Script, flags ...string) {
	f.t.Helper()
	code := f.recoveryCodes[0]
	f.recoveryCodes = f.recoveryCodes[1:]
	if keys != nil {
		keys = keys.Concat(buildSteadyScript(code))
	}
	f.expectResult(f.runLogin(f.password+code, keys, flags...), harness.Success, policy.CauseRecoveryCode)
}

func buildSteadyScript(text string) typist.Script {
	return typist.BuildSteadyScript(text, 300*time.Millisecond)
}

func (f *fixture) getStatus() api.Status {
	f.t.Helper()
	status, err := f.GetStatus("alice")
	f.requireNoError(err)
	return status
}

// settleProfile runs enough genuine logins for a synthetic typist's profile to settle.
func (f *fixture) settleProfile() {
	f.t.Helper()
	for range loginsToSettle {
		f.expectResult(f.runLogin(f.password, f.nextGenuineScript()), harness.Success, anyCause)
	}
	if status := f.getStatus(); !status.Settled || status.Changing {
		f.t.Fatalf("status is %+v, expected Settled and not Changing", status)
	}
}

func (f *fixture) enforceAccount() {
	f.t.Helper()
	var err error
	f.recoveryCodes, err = f.EnforceAccount("alice")
	f.requireNoError(err)
}

func (f *fixture) restartDaemon(config string) {
	f.t.Helper()
	f.requireNoError(f.StopDaemon())
	f.requireNoError(f.StartDaemon(config))
}

func (f *fixture) accountFilePath(name string) string {
	return f.Path("state", "accounts", "4001-alice", name)
}

// lockAccount makes an impostor's attempts until a second factor is required, runs
// afterAttempt after each, and returns their number.
func (f *fixture) lockAccount(afterAttempt func()) (attemptCount int) {
	f.t.Helper()
	for ; !f.getStatus().Locked; attemptCount++ {
		if attemptCount == policy.MaxConsecutiveFailures {
			f.t.Fatalf("the account is not locked after %d mismatches", attemptCount)
		}
		f.expectImpostorRejected()
		afterAttempt()
	}
	return attemptCount
}

// openProfile reads alice's record and sealed profile from the disk.
func (f *fixture) openProfile() (record store.Record, key kdf.Key, entry *store.Entry) {
	f.t.Helper()
	state := store.New(f.Path("state"))
	record, _, err := state.ReadRecord(aliceID)
	f.requireNoError(err)
	key = kdf.DeriveKey([]byte(f.password), record.KDF)
	if entry, err = state.OpenEntry(aliceID, policy.ProfileSlot, key); entry == nil {
		f.t.Fatalf("the profile does not open: %v", err)
	}
	return record, key, entry
}
