package store

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/test/typist"
)

// The fixture was written by the first release, from a synthetic typist. It is
// never to be written again: every later release must open it.
const version1Directory, version1Password = "testdata/version-1", "plum-Harbour7"

var version1Time = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

func TestVersion1StoreOpensBeforeAndAfterMigration(t *testing.T) {
	released, migrated := New(version1Directory), newStore(t)
	record, key, entry := checkVersion1Content(t, released)
	if !released.IsEnforced(alice) {
		t.Error("the account is not enforced")
	}
	requireNoError(t, errors.Join(migrated.WriteRecord(alice, record), migrated.SealEntry(alice, policy.ProfileSlot, key, entry)))
	migratedRecord, _, migratedEntry := checkVersion1Content(t, migrated)

	before, err := encodeEntry(entry)
	requireNoError(t, err)
	after, err := encodeEntry(migratedEntry)
	if err != nil || !slices.Equal(before, after) || !reflect.DeepEqual(record, migratedRecord) {
		t.Errorf("the migration changed the content, with error %v", err)
	}
}

func checkVersion1Content(t *testing.T, s *Store) (Record, kdf.Key, *Entry) {
	t.Helper()
	const unspentCode = "zyez-ydee-pdwy-vwbx"
	record, _, err := s.ReadRecord(alice)
	requireNoError(t, err)
	if state := record.State; record.FindBareCode(unspentCode) != 0 || len(record.CodeHashes) != 9 || state.Lockout.ConsecutiveFailures != 1 ||
		state.Notice.MismatchCount != 1 || state.Notice.CodeCount != 1 || len(state.Recent) != 1 ||
		!slices.Equal(state.ListUnscoredServices(version1Time), []string{"sshd"}) {
		t.Errorf("the record is %+v", record)
	}

	key := kdf.DeriveKey([]byte(version1Password), record.KDF)
	entry, err := s.OpenEntry(alice, policy.ProfileSlot, key)
	if entry == nil {
		t.Fatal("the profile did not open: ", err)
	}
	if !slices.Equal(entry.Keys, typist.LookupKeys(version1Password)) || entry.State.GetProgress() != (policy.Progress{SampleCount: 30, Settled: true}) ||
		entry.State.UpdateCount != 4 || !entry.Profile.HasAudioFeatures() {
		t.Errorf("the entry is %+v", entry)
	}
	classifyNext := func(source *typist.Synthetic) policy.Verdict {
		return policy.Classify(entry.Profile.ScoreSample(nextSample(t, source)))
	}
	genuine, impostor := typist.NewSynthetic(1, len(version1Password)), typist.NewSynthetic(2, len(version1Password))
	for range 30 {
		if classifyNext(genuine) == policy.Match {
			t.Fatal("a learned sample is not rejected as a replay")
		}
	}
	if own, other := classifyNext(genuine), classifyNext(impostor); own != policy.Match || other != policy.Mismatch {
		t.Errorf("verdicts are %v for the genuine typist and %v for an impostor", own, other)
	}
	return record, key, entry
}
