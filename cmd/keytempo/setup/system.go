package setup

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"keytempo/cmd/keytempo/stack"
)

func runCommand(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, bytes.TrimSpace(output))
	}
	return nil
}

// copyFiles copies what matches a pattern from one root to another, and returns the names.
func copyFiles(from, to, pattern string) ([]string, error) {
	names, err := fs.Glob(os.DirFS(from), pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := os.ReadFile(stack.ResolvePath(from, filepath.Join(from, name)))
		if err == nil {
			err = writeWorldReadable(filepath.Join(to, name), text)
		}
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// writeWorldReadable replaces a file atomically. A new one has mode 0644, as PAM's own
// files are, whatever root's umask.
func writeWorldReadable(path string, text []byte) error {
	defer syscall.Umask(syscall.Umask(0o022))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // see above
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
