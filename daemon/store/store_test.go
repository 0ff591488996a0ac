package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/extract"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/model"
	"keytempo/test/typist"
)

var alice = AccountID{4001, "alice"}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) *Store {
	t.Helper()
	s := New(filepath.Join(t.TempDir(), "state"))
	requireNoError(t, s.CreateDirectories())
	return s
}

// newFixedKey returns a key without running Argon2.
func newFixedKey() kdf.Key { return kdf.Key{Params: kdf.NewParams(), Secret: new([kdf.KeySize]byte)} }

func nextSample(t testing.TB, source *typist.Synthetic) model.Sample {
	t.Helper()
	typing := source.NextSample()
	sample, err := typing.Sample()
	requireNoError(t, err)
	return sample
}

// newSyntheticEntry returns an entry that has learned a synthetic typist, with sound.
func newSyntheticEntry(t testing.TB, password string, sampleCount int) *Entry {
	t.Helper()
	source := typist.NewSynthetic(1, len(password))
	state := model.State{KeyCount: len(password), SampleCount: sampleCount}
	for i := range sampleCount {
		sample := nextSample(t, source)
		sample.Levels, sample.Source = slices.Repeat([]float64{-20.5 - float64(i%7)}, len(password)), 7
		sample.Levels[1], sample.Gaps[2] = math.NaN(), model.Missing
		state.Samples = append(state.Samples, sample)
	}
	state.Fingerprints = state.Samples
	profile, err := model.Restore(state)
	requireNoError(t, err)
	return &Entry{Keys: extract.KeySequence(typist.LookupKeys(password)), Profile: profile}
}

func TestEntryRoundTrip(t *testing.T) {
	for _, sampleCount := range []int{1, 17, 203} {
		entry := newSyntheticEntry(t, "password", sampleCount)
		entry.State = policy.ProfileState{Enrolment: policy.Enrolment{SampleCount: sampleCount, MatchHistory: 0xbeef, Settled: true},
			RelearnUntil: time.Unix(2e9, 0).UTC(), UpdateDay: 3, UpdateCount: 4, RecentScores: []float64{3.25, -1}}
		plaintext, err := encodeEntry(entry)
		requireNoError(t, err)
		decoded, err := decodeEntry(plaintext)
		requireNoError(t, err)
		if !slices.Equal(decoded.Keys, entry.Keys) || !reflect.DeepEqual(decoded.State, entry.State) {
			t.Errorf("%d samples: the entry is %+v, expected %+v", sampleCount, decoded, entry)
		}
		// The map's weights are stored as 32-bit floats.
		probe := nextSample(t, typist.NewSynthetic(2, len("password")))
		if a, b := entry.Profile.ScoreSample(probe), decoded.Profile.ScoreSample(probe); a.Valid != b.Valid || math.Abs(a.Score-b.Score) > 1e-4 {
			t.Errorf("%d samples: the decoded profile scores %+v, expected %+v", sampleCount, b, a)
		}
		if again, err := encodeEntry(decoded); err != nil || !bytes.Equal(again, plaintext) {
			t.Errorf("%d samples: the second encoding differs, with error %v", sampleCount, err)
		}
		if _, err := decodeEntry(plaintext[:len(bytes.TrimRight(plaintext, "\x00"))/2]); err == nil {
			t.Errorf("%d samples: half of the plaintext was decoded", sampleCount)
		}
	}
}

// A later detector may keep more samples, and a map of another shape.
func TestFormatHoldsMoreThanTheModelKeeps(t *testing.T) {
	const sampleCount = 4000
	w := &wordWriter{}
	writeList(w, []byte("{}"), func(b byte) uint32 { return uint32(b) })
	writeList(w, make([]uint32, 8), func(key uint32) uint32 { return key })
	w.writeWord(sampleCount)
	w.writeSamples(slices.Repeat([]model.Sample{nextSample(t, typist.NewSynthetic(1, 8))}, sampleCount))
	w.writeSamples(nil)
	writeList(w, []float64{1, 2, 3}, encodeFloat)
	if entry, err := decodeEntry(w.data); err != nil || entry.Profile.SampleCount() != sampleCount || !entry.Profile.CanScore() || cap(w.data) != 2*paddingUnit {
		t.Errorf("decoded %+v and %v from %d bytes, expected a profile of %d samples in two padding units", entry, err, cap(w.data), sampleCount)
	}
}

func TestOnlyPasswordAndParamsOpenEntry(t *testing.T) {
	s, params := newStore(t), kdf.NewParams()
	params.Cost = kdf.Cost{Passes: 1, MemoryKiB: 64, Threads: 2}
	key := kdf.DeriveKey([]byte("password"), params)
	requireNoError(t, errors.Join(s.WriteRecord(alice, Record{KDF: params}), s.SealEntry(alice, policy.ProfileSlot, key, newSyntheticEntry(t, "password", 7))))

	path := s.filePath(alice, "profile")
	sealed, err := os.ReadFile(path)
	requireNoError(t, err)
	record, _, err := s.ReadRecord(alice)
	if inHeader, _ := decodeSealedParams(sealed); err != nil || record.KDF != params || inHeader != params {
		t.Errorf("the record has %+v (%v) and the sealed file %+v, expected %+v", record.KDF, err, inHeader, params)
	}
	if entry, err := s.OpenEntry(alice, policy.ProfileSlot, kdf.DeriveKey([]byte("password"), record.KDF)); entry == nil {
		t.Errorf("the password did not open the entry: %v", err)
	}

	otherSalt, otherCost := params, params
	otherSalt.Salt[0]++
	otherCost.Cost.Passes++
	for _, wrong := range []kdf.Key{kdf.DeriveKey([]byte("passwore"), params), kdf.DeriveKey([]byte("password"), otherSalt), kdf.DeriveKey([]byte("password"), otherCost)} {
		if entry, err := s.OpenEntry(alice, policy.ProfileSlot, wrong); entry != nil || err != nil {
			t.Errorf("a wrong key returned %v, %v", entry, err)
		}
	}
	for _, offset := range []int{0, 8, 10, 20, 40, len(sealed) - 100, len(sealed) - 1} {
		for _, mask := range []byte{1, 2, 3} {
			flipped := slices.Clone(sealed)
			flipped[offset] ^= mask
			for _, corrupt := range [][]byte{flipped, slices.Clone(sealed[:offset])} {
				if entry, err := unsealEntry(corrupt, key); entry != nil || err != nil {
					t.Errorf("corruption at byte %d returned %v, %v", offset, entry, err)
				}
			}
		}
	}
}

func TestNewerSealedFileIsAnError(t *testing.T) {
	key := newFixedKey()
	sealed, err := sealEntry(new(Entry), key, sealedVersion+1)
	requireNoError(t, err)
	if _, err := unsealEntry(sealed, key); !errors.Is(err, ErrNewer) {
		t.Errorf("error is %v, expected ErrNewer", err)
	}
}

func TestFileSizeIsIndependentOfPassword(t *testing.T) {
	var sizes []int
	for _, entry := range []*Entry{{}, newSyntheticEntry(t, "abcd", 1), newSyntheticEntry(t, strings.Repeat("a", model.MaxKeys), 300)} {
		sealed, err := sealEntry(entry, newFixedKey(), sealedVersion)
		requireNoError(t, err)
		sizes = append(sizes, len(sealed))
	}
	if slices.Min(sizes) != slices.Max(sizes) {
		t.Errorf("sizes differ: %v", sizes)
	}
}

func TestWipeErasesDecryptedKeysAndSamples(t *testing.T) {
	entry := newSyntheticEntry(t, "password", 7)
	entry.Wipe()
	if slices.Max(entry.Keys) != 0 || len(entry.Profile.Export().Samples) != 0 {
		t.Error("the wiped entry still has keys or samples")
	}
}

func TestCorruptOrNewerRecordIsNotAbsent(t *testing.T) {
	s := newStore(t)
	requireNoError(t, s.WriteRecord(alice, Record{KDF: kdf.NewParams()}))
	requireNoError(t, os.Remove(s.filePath(alice, recordCopyName)))
	const salt = `"salt":"AAAAAAAAAAAAAAAAAAAAAA=="`
	for text, newer := range map[string]bool{
		"": false, "{": false, "{}": false, `{"version":1}`: false, `{"version":2,` + salt + `}`: false,
		`{"version":2,` + salt + `,"argon2":{"passes":2,"memory_kib":4000000000,"threads":1}}`: false,
		`{"version":3,"salt":7}`: true,
	} {
		requireNoError(t, os.WriteFile(s.filePath(alice, recordFileName), []byte(text), 0o600))
		if _, _, err := s.ReadRecord(alice); err == nil || errors.Is(err, ErrNewer) != newer {
			t.Errorf("%q: error is %v", text, err)
		}
	}
}

func TestWriteReplacesFileAndRemovesTemporaryFiles(t *testing.T) {
	s, record := newStore(t), Record{KDF: kdf.NewParams()}
	requireNoError(t, s.WriteRecord(alice, record))
	oldPath := filepath.Join(s.directory, "old")
	requireNoError(t, errors.Join(os.Link(s.filePath(alice, recordFileName), oldPath), os.WriteFile(s.filePath(alice, ".record.json123"), nil, 0o600)))
	record.State.Lockout.Locked = true
	requireNoError(t, s.WriteRecord(alice, record))

	text, err := os.ReadFile(oldPath)
	requireNoError(t, err)
	if entries, _ := os.ReadDir(s.accountDir(alice)); len(entries) != 2 || !strings.Contains(string(text), `"locked":false`) {
		t.Errorf("the directory has %v, and the old file became %s", entries, text)
	}
}

func TestMarkers(t *testing.T) {
	s := newStore(t)
	requireNoError(t, s.CreateMarker(alice))
	if !s.IsEnforced(alice) || s.IsEnforced(AccountID{4001, "bob"}) || s.IsEnforced(AccountID{4002, "alice"}) {
		t.Error("a marker must be for one uid and name together")
	}
	requireNoError(t, errors.Join(s.RemoveMarker(alice), s.RemoveMarker(alice)))
	if s.IsEnforced(alice) {
		t.Error("still enforced")
	}
	requireNoError(t, errors.Join(os.Remove(s.markerDir()), os.WriteFile(s.markerDir(), nil, 0o600)))
	if !s.IsEnforced(alice) {
		t.Error("an error other than ENOENT was treated as an absent marker")
	}
}

func TestAccountNameMustBeOneFileName(t *testing.T) {
	for name, valid := range map[string]bool{`EXAMPLE\alice`: true, "..": true, "a/../b": false, "": false, strings.Repeat("a", 241): false} {
		if _, err := NewAccountID(1, name); (err == nil) != valid {
			t.Errorf("%q: error is %v", name, err)
		}
	}
}

func TestCodes(t *testing.T) {
	record := Record{KDF: kdf.NewParams()}
	replaced := record.IssueCodes()[0]
	code := record.IssueCodes()[3]
	for text, expectedSize := range map[string]int{
		"secret" + code:  19,
		"secret-" + code: 19,
		"secret" + strings.ReplaceAll(code, "-", ""): 16,
		"secret" + strings.ToUpper(code):             19,
		code:                                         19,
		code[1:]:                                     0,
		"secret" + code + "x":                        0,
		"secret" + replaced:                          0,
		"":                                           0,
	} {
		if index, size := record.FindCode([]byte(text)); size != expectedSize || (index == 3) != (expectedSize > 0) {
			t.Errorf("%q: found code %d, of %d bytes", text, index, size)
		}
	}
	before := record
	record.RemoveCode(3)
	if record.FindBareCode(code) >= 0 || len(record.CodeHashes) != 9 || before.FindBareCode(code) != 3 {
		t.Error("expected RemoveCode to remove one code, and to leave a copy of the record alone")
	}
}

// BenchmarkOpenAndScore is all that Finish does with a full profile, but the hash.
func BenchmarkOpenAndScore(b *testing.B) {
	for _, keyCount := range []int{8, 16, model.MaxKeys} {
		s, key := newStore(b), newFixedKey()
		requireNoError(b, errors.Join(s.WriteRecord(alice, Record{KDF: key.Params}),
			s.SealEntry(alice, policy.ProfileSlot, key, newSyntheticEntry(b, strings.Repeat("x", keyCount), 200))))
		sample := nextSample(b, typist.NewSynthetic(2, keyCount))
		b.Run(fmt.Sprintf("%d keys", keyCount), func(b *testing.B) {
			for b.Loop() {
				_, _, err := s.ReadRecord(alice)
				requireNoError(b, err)
				entry, err := s.OpenEntry(alice, policy.ProfileSlot, key)
				requireNoError(b, err)
				entry.Profile.ScoreSample(sample)
				entry.Wipe()
			}
		})
	}
}
