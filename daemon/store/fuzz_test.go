package store

import (
	"bytes"
	"math"
	"os"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"

	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/test/typist"
)

func trimPadding(plaintext []byte) []byte {
	return append(bytes.TrimRight(plaintext, "\x00"), make([]byte, 16)...)
}

func fuzzEntryDecoder(f *testing.F, decode func([]byte) (*Entry, error)) {
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		entry, err := decode(plaintext)
		if err != nil || entry.Profile == nil {
			return
		}
		sample := nextSample(t, typist.NewSynthetic(1, entry.Profile.KeyCount()))
		if score := entry.Profile.ScoreSample(sample).Score; math.IsNaN(score) {
			t.Fatal("the score is NaN")
		}
		requireNoError(t, entry.Profile.Learn(sample))
	})
}

func FuzzEntry(f *testing.F) {
	for _, sampleCount := range []int{1, 6} {
		plaintext, err := encodeEntry(newSyntheticEntry(f, "pass", sampleCount))
		requireNoError(f, err)
		f.Add(trimPadding(plaintext))
	}
	fuzzEntryDecoder(f, decodeEntry)
}

func FuzzEntryV1(f *testing.F) {
	s := New(version1Directory)
	record, _, err := s.ReadRecord(alice)
	requireNoError(f, err)
	sealed, err := os.ReadFile(s.filePath(alice, string(policy.ProfileSlot)))
	requireNoError(f, err)
	aead, err := chacha20poly1305.NewX(kdf.DeriveKey([]byte(version1Password), record.KDF).Secret[:])
	requireNoError(f, err)
	header, rest := sealed[:sealedFormats[1].headerSize], sealed[sealedFormats[1].headerSize:]
	plaintext, err := aead.Open(nil, rest[:aead.NonceSize()], rest[aead.NonceSize():], header)
	requireNoError(f, err)
	f.Add(trimPadding(plaintext))
	fuzzEntryDecoder(f, decodeEntryV1)
}

// A record that decodes must survive a round trip, and the rules must accept it.
func FuzzRecord(f *testing.F) {
	released, err := os.ReadFile(New(version1Directory).filePath(alice, recordFileName))
	requireNoError(f, err)
	current, err := encodeRecord(Record{KDF: kdf.NewParams()})
	requireNoError(f, err)
	f.Add(released)
	f.Add(current)
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := decodeRecord(data)
		if err != nil {
			return
		}
		requireNoError(t, record.KDF.Cost.Validate())
		record.FindCode([]byte("aaaa-aaaa-aaaa-aaaa"))
		if decision := policy.Decide(policy.Rule{}, record.State, policy.Evidence{}, version1Time); decision.Answer == policy.Proceed {
			t.Errorf("an attempt without evidence proceeds: %+v", decision)
		}
		encoded, err := encodeRecord(record)
		if err != nil {
			return // encoding/json parses some zone offsets that it does not write
		}
		decoded, err := decodeRecord(encoded)
		requireNoError(t, err)
		if again, err := encodeRecord(decoded); err != nil || !bytes.Equal(again, encoded) {
			t.Errorf("%s became %s, with error %v", encoded, again, err)
		}
	})
}
