package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
)

const (
	recordFileName = "record.json"
	// recordCopyName repeats the record, so that one corrupt file loses no second factor or salt.
	recordCopyName = "record.copy.json"
)

// A Record is what can be read about an account without its password. Copies may
// share their slices and maps, which are replaced and never changed in place.
type Record struct {
	KDF        kdf.Params
	CodeHashes [][]byte // of the unspent recovery codes
	TOTPSecret string   // base32; empty if there is none
	State      policy.AccountState

	// RecoveredFrom is why record.json could not be used, if this came from its copy.
	RecoveredFrom error
}

// Equal reports whether the records would be stored alike.
func (r Record) Equal(other Record) bool {
	a, errA := encodeRecord(r)
	b, errB := encodeRecord(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

type recordFile struct {
	Version    int      `json:"version"`
	Salt       []byte   `json:"salt"`
	Argon2     kdf.Cost `json:"argon2"`
	CodeHashes [][]byte `json:"codes,omitempty"`
	TOTPSecret string   `json:"totp_secret,omitempty"`
	policy.AccountState
}

// ReadRecord returns the account's record, or its copy if the record is corrupt or
// absent. With neither, a corrupt record is an error, and is never taken for an absent one.
func (s *Store) ReadRecord(id AccountID) (r Record, found bool, err error) {
	r, found, err = readRecordFile(s.filePath(id, recordFileName))
	if found || errors.Is(err, ErrNewer) {
		return r, found, err
	}
	if copied, found, _ := readRecordFile(s.filePath(id, recordCopyName)); found {
		copied.RecoveredFrom = cmp.Or(err, fs.ErrNotExist)
		return copied, true, nil
	}
	return Record{}, false, err
}

// CopyRecord gives a record from a release without copies its copy.
func (s *Store) CopyRecord(id AccountID) error {
	r, found, err := readRecordFile(s.filePath(id, recordFileName))
	if !found || pathExists(s.filePath(id, recordCopyName)) {
		return err
	}
	data, err := encodeRecord(r)
	if err != nil {
		return err
	}
	return s.replaceFile(id, recordCopyName, data)
}

func readRecordFile(path string) (r Record, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, false, nil
	}
	if err != nil {
		return Record{}, false, fmt.Errorf("read the account's record: %w", err)
	}
	if r, err = decodeRecord(data); err != nil {
		return Record{}, false, fmt.Errorf("parse %q: %w", path, err)
	}
	return r, true, nil
}

func decodeRecord(data []byte) (Record, error) {
	var file recordFile
	err := json.Unmarshal(data, &file)
	if file.Version > recordVersion { // whose fields may have other types
		return Record{}, ErrNewer
	}
	if err == nil {
		err = migrateRecord(&file)
	}
	if err == nil {
		err = file.Argon2.Validate()
	}
	if err == nil && len(file.Salt) != kdf.SaltSize {
		err = fmt.Errorf("salt is %d bytes, expected %d", len(file.Salt), kdf.SaltSize)
	}
	if err != nil {
		return Record{}, err
	}
	return Record{kdf.Params{Cost: file.Argon2, Salt: [kdf.SaltSize]byte(file.Salt)}, file.CodeHashes, file.TOTPSecret, file.AccountState, nil}, nil
}

func encodeRecord(r Record) ([]byte, error) {
	data, err := json.Marshal(recordFile{recordVersion, r.KDF.Salt[:], r.KDF.Cost, r.CodeHashes, r.TOTPSecret, r.State})
	return append(data, '\n'), err
}

// WriteRecord replaces the account's record, or changes nothing.
func (s *Store) WriteRecord(id AccountID, r Record) error {
	data, err := encodeRecord(r)
	if err == nil {
		err = s.replaceFile(id, recordFileName, data)
	}
	if err != nil {
		return fmt.Errorf("write the account's record: %w", err)
	}
	// The copy is neither atomic nor synced: it is read only after another fault.
	// An outdated one would revive spent codes, so it goes if it cannot be written.
	if copyPath := s.filePath(id, recordCopyName); os.WriteFile(copyPath, data, 0o600) != nil {
		_ = os.Remove(copyPath)
	}
	return nil
}
