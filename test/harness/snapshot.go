package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A Snapshot maps paths relative to the daemon's state directory to file contents.
type Snapshot map[string][]byte

// TakeSnapshot waits for user's pending profile update, and copies the store.
func (h *Harness) TakeSnapshot(user string) (Snapshot, error) {
	if _, err := h.GetStatus(user); err != nil {
		return nil, err
	}
	files, state := Snapshot{}, os.DirFS(h.Path("state"))
	return files, fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(state, path)
		}
		return err
	})
}

// RestoreSnapshot waits for user's pending profile update, and writes files to the store. The
// daemon rereads them at each attempt.
func (h *Harness) RestoreSnapshot(user string, files Snapshot) error {
	_, err := h.GetStatus(user)
	for path, data := range files {
		path = h.Path("state", path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	}
	return err
}

// RunWithRollback runs step and then restores the store, so that a sample does not update the
// profile and can be reused without being detected as a replay.
func (h *Harness) RunWithRollback(user string, step func() error) error {
	before, err := h.TakeSnapshot(user)
	if err != nil {
		return err
	}
	return errors.Join(step(), h.RestoreSnapshot(user, before))
}
