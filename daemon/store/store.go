// Package store turns accounts into bytes on disk: formats, sealing, atomic
// replacement and migration. docs/store.md gives the format.
//
// Nothing outside the sealed files depends on a password's rhythm, keys or length.
// The store has no lock: the caller must serialise the operations on one account.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// DefaultDir is where the daemon and the PAM module expect the store.
const DefaultDir = "/var/lib/keytempo"

// An AccountID is a uid and a name together, so that a reused uid or name inherits nothing.
type AccountID struct {
	UID  uint32
	Name string
}

// NewAccountID rejects a name that cannot be part of one file name.
func NewAccountID(uid uint32, name string) (AccountID, error) {
	const maxNameSize = 240 // with the uid and a prefix, within NAME_MAX
	if name == "" || len(name) > maxNameSize || strings.ContainsAny(name, "/\x00") {
		return AccountID{}, fmt.Errorf("the name of uid %d is empty, has a slash or is over %d bytes", uid, maxNameSize)
	}
	return AccountID{uid, name}, nil
}

// fileName is also built by the PAM module.
func (id AccountID) fileName() string { return fmt.Sprintf("%d-%s", id.UID, id.Name) }

// A Store is a state directory.
type Store struct{ directory string }

// New returns the store in directory, without touching the disk.
func New(directory string) *Store { return &Store{directory} }

// A Directory is one of the store's, with the mode that it must have.
type Directory struct {
	Path string
	Mode fs.FileMode
}

// ListDirectories returns the store's directories, outermost first.
func (s *Store) ListDirectories() []Directory {
	// A screen locker has no privilege, and must still find that a marker is absent.
	return []Directory{{s.directory, 0o711}, {s.markerDir(), 0o711}, {s.accountsDir(), 0o700}}
}

// CreateDirectories creates those that are missing, and corrects their modes.
func (s *Store) CreateDirectories() error {
	for _, d := range s.ListDirectories() {
		if info, err := os.Stat(d.Path); err == nil && info.Mode().Perm() == d.Mode {
			continue // even on a read-only disk
		}
		if err := cmp.Or(os.MkdirAll(d.Path, d.Mode), os.Chmod(d.Path, d.Mode), syncDir(filepath.Dir(d.Path))); err != nil {
			return fmt.Errorf("create the store's directories: %w", err)
		}
	}
	return nil
}

func (s *Store) markerDir() string              { return filepath.Join(s.directory, "enforced") }
func (s *Store) accountsDir() string            { return filepath.Join(s.directory, "accounts") }
func (s *Store) accountDir(id AccountID) string { return filepath.Join(s.accountsDir(), id.fileName()) }

func (s *Store) filePath(id AccountID, name string) string {
	return filepath.Join(s.accountDir(id), name)
}

// EraseAccount removes all of the account's files but its marker.
func (s *Store) EraseAccount(id AccountID) error { return removePath(s.accountDir(id)) }

func removePath(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(os.RemoveAll(path), syncDir(filepath.Dir(path)))
}

// replaceFile writes one of the account's files atomically.
func (s *Store) replaceFile(id AccountID, name string, data []byte) error {
	dir := s.accountDir(id)
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		err = syncDir(s.accountsDir())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A kill during an earlier write leaves its temporary file.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "."+name) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return cmp.Or(renameio.WriteFile(filepath.Join(dir, name), data, 0o600, renameio.WithTempDir(dir)), syncDir(dir))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
