package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"keytempo/daemon/kdf"
	"keytempo/model"
)

// The pending file holds accepted samples until an update has put their replay
// fingerprints in the profile, so that a restart in between admits no replay. It
// is a sequence of fixed-size records: a nonce, and a sealed list of one sample.
const (
	pendingFileName      = "pending"
	pendingVersion       = "keytempo pending 1" // the associated data
	pendingPlaintextSize = 2 << 10
	pendingRecordSize    = chacha20poly1305.NonceSizeX + pendingPlaintextSize + chacha20poly1305.Overhead
	// maxPendingRecords bounds the file while updates fail.
	maxPendingRecords = 64
)

// AppendPendingSample does not sync, since a login should not wait for it.
func (s *Store) AppendPendingSample(id AccountID, key kdf.Key, sample model.Sample) error {
	w := &wordWriter{data: make([]byte, 0, pendingPlaintextSize)}
	w.writeSamples([]model.Sample{{Holds: sample.Holds, Gaps: sample.Gaps}})
	plaintext := w.data[:pendingPlaintextSize]
	defer clear(plaintext)
	aead, err := chacha20poly1305.NewX(key.Secret[:])
	if err != nil {
		return err
	}
	nonce := make([]byte, aead.NonceSize())
	_, _ = rand.Read(nonce) // documented never to fail

	records := s.readPendingRecords(id)
	records = append(records[max(len(records)+1-maxPendingRecords, 0):], aead.Seal(nonce, nonce, plaintext, []byte(pendingVersion)))
	if err := os.WriteFile(s.filePath(id, pendingFileName), slices.Concat(records...), 0o600); err != nil {
		return fmt.Errorf("write the pending sample: %w", err)
	}
	return nil
}

// readPendingRecords drops a torn record. A file that cannot be read has none.
func (s *Store) readPendingRecords(id AccountID) [][]byte {
	data, _ := os.ReadFile(s.filePath(id, pendingFileName))
	return slices.Collect(slices.Chunk(data[:len(data)-len(data)%pendingRecordSize], pendingRecordSize))
}

// ReadPendingSamples returns those that key opens. The caller must wipe them.
func (s *Store) ReadPendingSamples(id AccountID, key kdf.Key) (samples []model.Sample) {
	aead, err := chacha20poly1305.NewX(key.Secret[:])
	if err != nil {
		return nil
	}
	for _, record := range s.readPendingRecords(id) {
		if plaintext, err := aead.Open(nil, record[:aead.NonceSize()], record[aead.NonceSize():], []byte(pendingVersion)); err == nil {
			samples = append(samples, (&wordReader{data: plaintext}).readSamples()...)
			clear(plaintext)
		}
	}
	return samples
}

// RemovePendingSamples does not sync: a file that reappears only repeats fingerprints.
func (s *Store) RemovePendingSamples(id AccountID) { _ = os.Remove(s.filePath(id, pendingFileName)) }
