package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keytempo/cmd/keytempo/stack"
)

const (
	customProfileID = "custom/keytempo"
	// baseIDFile, in the custom profile, names the profile that it was made from.
	baseIDFile = "keytempo-base"
)

// A customProfile is the authselect profile that setup makes, since authselect
// has no drop-in lines. Guarded templates are copies. The rest are links, and so
// follow the distribution's updates.
type customProfile struct {
	root, directory string
	baseID          string
}

func newCustomProfile(root string) customProfile {
	return customProfile{root: root, directory: filepath.Join(root, "etc/authselect", customProfileID)}
}

func (p customProfile) readBaseID() (string, error) {
	text, err := os.ReadFile(filepath.Join(p.directory, baseIDFile))
	if err != nil {
		return "", fmt.Errorf("find the profile that %s was made from: %w", customProfileID, err)
	}
	return strings.TrimSpace(string(text)), nil
}

// findProfileDirectory returns a path inside root. A vendor's profile hides a default one, as in authselect.
func findProfileDirectory(root, id string) (string, error) {
	directories := []string{"/usr/share/authselect/vendor/" + id, "/usr/share/authselect/default/" + id, "/etc/authselect/" + id}
	if index := slices.IndexFunc(directories, func(directory string) bool { return pathExists(root, directory) }); index >= 0 {
		return directories[index], nil
	}
	return "", fmt.Errorf("cannot find the authselect profile %q", id)
}

// readProfile returns the text of each file of the profile id, by name.
func readProfile(root, id string) (directory string, texts map[string]string, err error) {
	if directory, err = findProfileDirectory(root, id); err != nil {
		return "", nil, err
	}
	entries, err := os.ReadDir(filepath.Join(root, directory))
	texts = map[string]string{}
	for _, entry := range entries {
		text, readErr := os.ReadFile(stack.ResolvePath(root, filepath.Join(root, directory, entry.Name())))
		if readErr == nil {
			texts[entry.Name()] = string(text)
		} else if !entry.IsDir() && !errors.Is(readErr, os.ErrNotExist) { // an update can remove a link's target
			err = errors.Join(err, readErr)
		}
	}
	return directory, texts, err
}

// isModified reports whether the profile differs from its base by more than keytempo's line.
func (p customProfile) isModified() bool {
	baseID, idErr := p.readBaseID()
	_, base, baseErr := readProfile(p.root, baseID)
	_, custom, customErr := readProfile(p.root, customProfileID)
	for name, text := range custom {
		if name != baseIDFile && strings.Replace(text, stack.ModuleLine+"\n", "", 1) != base[name] {
			return true
		}
	}
	return errors.Join(idErr, baseErr, customErr) != nil
}

// planRemoval returns how the profile is taken away. A modified one is renamed, never deleted.
func (p customProfile) planRemoval() (summary string, remove func() error) {
	if !p.isModified() {
		return p.directory + " will be deleted.", func() error { return os.RemoveAll(p.directory) }
	}
	savedDirectory := p.directory + "-saved"
	for count := 2; pathExists(savedDirectory, ""); count++ {
		savedDirectory = fmt.Sprintf("%s-saved-%d", p.directory, count)
	}
	return p.directory + " differs from its base profile, and will be kept as " + savedDirectory + ".",
		func() error { return os.Rename(p.directory, savedDirectory) }
}

// writeFiles writes guarded, and links each file of the base profile that is still absent.
func (p customProfile) writeFiles(guarded map[string]string) error {
	baseDirectory, base, err := readProfile(p.root, p.baseID)
	if err != nil {
		return err
	}
	err = writeWorldReadable(filepath.Join(p.directory, baseIDFile), []byte(p.baseID+"\n"))
	for name, text := range guarded {
		err = errors.Join(err, writeWorldReadable(filepath.Join(p.directory, name), []byte(text)))
	}
	for name := range base {
		if linkErr := os.Symlink(filepath.Join(baseDirectory, name), filepath.Join(p.directory, name)); !errors.Is(linkErr, os.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}
