package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The marker index repeats the markers in a directory beside the store, so that the loss
// of the store can be told from an admin's removal of a marker. It enforces nothing.

func (s *Store) markerIndexDir() string { return filepath.Clean(s.directory) + "-enforced" }

func (s *Store) markerIndexPath(id AccountID) string {
	return filepath.Join(s.markerIndexDir(), id.fileName())
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// IsLost reports that the account was enforced, and that its marker and files have
// both disappeared without keytempo's doing.
func (s *Store) IsLost(id AccountID) bool {
	_, err := os.Lstat(s.markerIndexPath(id))
	return err == nil && !s.IsEnforced(id) && !s.HasFiles(id)
}

// ListLost returns the accounts for which IsLost is true.
func (s *Store) ListLost() []AccountID {
	ids, _ := listAccountIDs(s.markerIndexDir()) // with no marker index, nothing is known to be lost
	return slices.DeleteFunc(ids, func(id AccountID) bool { return !s.IsLost(id) })
}

// SyncMarkerIndex enters every marker in the marker index. It takes out, and returns, the
// accounts whose marker alone was deleted, as from a rescue system.
func (s *Store) SyncMarkerIndex() (unenforced []AccountID, err error) {
	enforced, err := s.ListEnforced()
	for _, id := range enforced {
		if !pathExists(s.markerIndexPath(id)) {
			err = cmp.Or(err, s.addToMarkerIndex(id))
		}
	}
	entered, _ := listAccountIDs(s.markerIndexDir())
	for _, id := range entered {
		if !s.IsEnforced(id) && s.HasFiles(id) {
			unenforced, err = append(unenforced, id), cmp.Or(err, removePath(s.markerIndexPath(id)))
		}
	}
	return unenforced, err
}

func (s *Store) addToMarkerIndex(id AccountID) error {
	if err := cmp.Or(os.MkdirAll(s.markerIndexDir(), 0o700), os.WriteFile(s.markerIndexPath(id), nil, 0o600), syncDir(s.markerIndexDir())); err != nil {
		return fmt.Errorf("write the marker index of enforced accounts: %w", err)
	}
	return nil
}
