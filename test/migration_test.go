package test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// Release 0.1.1 wrote this directory from synthetic typing, and it is never to be
// written again. alice is enforced and paused, has spent two codes, and has a
// candidate profile of one sample for releasedNewPassword.
const (
	releasedStoreDir    = "testdata/store-0.1.1"
	releasedNewPassword = "a new one, at length"
)

// A releasedStore is what 0.1.1 printed when it wrote the store.
type releasedStore struct {
	Time   time.Time       `json:"time"`
	Codes  []string        `json:"codes"`
	Status json.RawMessage `json:"status"` // of "keytempo status --json"
}

func newReleasedFixture(t *testing.T) (*fixture, releasedStore) {
	f := newFixture(t)
	var released releasedStore
	text, err := os.ReadFile(releasedStoreDir + ".json")
	f.requireNoError(errors.Join(err, json.Unmarshal(text, &released)))
	f.requireNoError(errors.Join(os.CopyFS(f.Path("state"), os.DirFS(releasedStoreDir)), f.AdvanceClock(time.Until(released.Time))))
	f.recoveryCodes = released.Codes
	for range 100 { // past the samples that the profile would reject as replays
		f.genuine.NextSample()
	}
	return f, released
}

func (f *fixture) expectStatusJSON(expectedText json.RawMessage) {
	f.t.Helper()
	var actual, expected map[string]json.RawMessage
	actualText := f.requireCLI("status", "alice", "--json")
	f.requireNoError(errors.Join(json.Unmarshal([]byte(actualText), &actual), json.Unmarshal(expectedText, &expected)))
	for field, value := range expected {
		if !reflect.DeepEqual(actual[field], value) {
			f.t.Errorf("%s is %s, expected %s", field, actual[field], value)
		}
	}
}

func TestReleasedStoreGivesSameStatusAndLogins(t *testing.T) {
	f, released := newReleasedFixture(t)
	f.expectStatusJSON(released.Status)
	f.expectResult(f.runLogin(password, nil), harness.Success, policy.CausePaused)
	f.requireCLI("pause", "alice", "--days", "0")
	f.expectResult(f.runLogin(password, nil), harness.AuthErr, policy.CauseNothingTyped)
	f.expectResult(f.runLogin(password+f.recoveryCodes[0], nil), harness.AuthErr, policy.CauseUnknownPassword)
	f.expectImpostorRejected()
	// Without a Commit, the match leaves the candidate in place.
	f.expectResult(f.runLogin(password, f.nextGenuineScript(), "-setcred=false"), harness.Success, policy.CauseMatch)
	f.expectResult(f.runLogin(password+f.recoveryCodes[2], nil), harness.Success, policy.CauseRecoveryCode)

	f.setPassword(releasedNewPassword)
	f.genuine.NextSample()
	// 0.1.1 admitted any rhythm here. The candidate's sample still counts.
	f.expectResult(f.runLogin(f.password, f.nextGenuineScript()), harness.AuthErr, policy.CauseTooFewTimings)
	f.recoveryCodes = f.recoveryCodes[3:]
	for range policy.LoginsToReplace - 1 {
		f.redeemRecoveryCode(f.nextGenuineScript())
	}
	if status := f.getStatus(); status.Changing || status.Samples != policy.LoginsToReplace || status.CodesLeft != 5 {
		t.Errorf("status is %+v, expected the candidate to have become the profile, and 5 codes", status)
	}
}

// A match without a Commit rewrites the sealed profile and the record, and changes no sample.
func TestKillDuringMigrationLosesNothing(t *testing.T) {
	f, _ := newReleasedFixture(t)
	original, err := f.TakeSnapshot("alice")
	f.requireNoError(err)
	before := f.getStatus()
	random := rand.New(rand.NewPCG(1, 1))
	// killDelay tracks the time that the migration takes, so that kills land on both sides of it.
	killDelay, migratedCount := 5*time.Millisecond, 0
	const roundCount = 24
	for round := range roundCount {
		f.requireNoError(f.RestoreSnapshot("alice", original))
		c := f.connectClient()
		f.requireNoError(errors.Join(c.beginAttempt("login", "tty1"), f.SendKeys(f.nextGenuineScript()), c.finishAttempt(password)))
		f.requireNoError(c.callMethod("Fail", c.attemptID).Err) // the profile is rewritten, and gains no sample
		c.disconnect()
		time.Sleep(time.Duration(float64(killDelay) * (0.7 + 0.6*random.Float64()))) // varies the time of the kill; not synchronisation
		f.requireNoError(errors.Join(f.KillDaemon(), f.StartDaemon("")))

		sealed, err := os.ReadFile(f.accountFilePath("profile"))
		f.requireNoError(err)
		if killDelay *= 2; sealed[len("keytempo")] != 1 {
			migratedCount, killDelay = migratedCount+1, killDelay/4
		}
		after := f.getStatus()
		after.RecentMatches, after.RecentMisses = before.RecentMatches, before.RecentMisses
		if _, _, entry := f.openProfile(); after != before || entry.Profile.SampleCount() != int(before.Samples) {
			t.Fatalf("kill %d: status went from %+v to %+v, and the profile has %d samples", round, before, after, entry.Profile.SampleCount())
		}
	}
	if migratedCount == 0 || migratedCount == roundCount {
		t.Errorf("%d of %d kills came after the migration, expected some on each side", migratedCount, roundCount)
	}
}
