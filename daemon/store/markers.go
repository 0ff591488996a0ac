package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func (s *Store) markerPath(id AccountID) string { return filepath.Join(s.markerDir(), id.fileName()) }

// IsEnforced reports whether the account has a marker. As in the PAM module, only
// ENOENT means that it has none, and root never has.
func (s *Store) IsEnforced(id AccountID) bool {
	_, err := os.Lstat(s.markerPath(id))
	return id.UID != 0 && !errors.Is(err, fs.ErrNotExist)
}

// CreateMarker makes the account enforced.
func (s *Store) CreateMarker(id AccountID) error {
	if err := cmp.Or(os.WriteFile(s.markerPath(id), nil, 0o600), syncDir(s.markerDir())); err != nil {
		return fmt.Errorf("create the marker: %w", err)
	}
	_ = s.addToMarkerIndex(id) // SyncMarkerIndex tries again at each start, and reports a failure
	return nil
}

// RemoveMarker removes the account's marker, if it has one.
func (s *Store) RemoveMarker(id AccountID) error {
	return cmp.Or(removePath(s.markerPath(id)), removePath(s.markerIndexPath(id)))
}

// HasFiles reports whether the account has a directory.
func (s *Store) HasFiles(id AccountID) bool { return pathExists(s.accountDir(id)) }

// MarkDistinct records that id is another person than the stale account staleID.
// The PAM module reads the same file.
func (s *Store) MarkDistinct(id, staleID AccountID) error {
	return s.replaceFile(id, "not-"+staleID.fileName(), nil)
}

// IsDistinct reports whether MarkDistinct was called.
func (s *Store) IsDistinct(id, staleID AccountID) bool {
	_, err := os.Lstat(s.filePath(id, "not-"+staleID.fileName()))
	return err == nil
}

// RemoveDistinctMarks removes what MarkDistinct wrote about staleID, which names it.
func (s *Store) RemoveDistinctMarks(staleID AccountID) error {
	ids, err := listAccountIDs(s.accountsDir())
	for _, id := range ids {
		err = cmp.Or(err, removePath(s.filePath(id, "not-"+staleID.fileName())))
	}
	return err
}

// MoveAccount gives an enforced account another id. After each step, one marker is
// in force for the new id, and account.Bind finds the files.
func (s *Store) MoveAccount(from, to AccountID) error {
	// Files under the new id are from before, or from a time when it was not enforced.
	if err := s.EraseAccount(to); err != nil {
		return err
	}
	if err := s.CreateMarker(to); err != nil {
		return err
	}
	if err := os.Rename(s.accountDir(from), s.accountDir(to)); err != nil {
		return fmt.Errorf("move the account's directory: %w", err)
	}
	return cmp.Or(syncDir(s.accountsDir()), s.RemoveMarker(from))
}

// ListAccounts returns, by name, those that have files or a marker. Their users may no longer exist.
func (s *Store) ListAccounts() ([]AccountID, error) {
	return listAccountIDs(s.accountsDir(), s.markerDir())
}

// ListEnforced returns, by name, the accounts that have a marker.
func (s *Store) ListEnforced() ([]AccountID, error) { return listAccountIDs(s.markerDir()) }

func listAccountIDs(directories ...string) (ids []AccountID, err error) {
	for _, dir := range directories {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("list the accounts: %w", err)
		}
		for _, entry := range entries {
			digits, name, _ := strings.Cut(entry.Name(), "-")
			uid, _ := strconv.ParseUint(digits, 10, 32)
			if id, err := NewAccountID(uint32(uid), name); err == nil && id.fileName() == entry.Name() {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, func(a, b AccountID) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) })
	return slices.Compact(ids), nil
}
