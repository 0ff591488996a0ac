package harness

/*
#cgo LDFLAGS: -lcrypt
#include <crypt.h>
#include <stdlib.h>
*/
import "C"

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/google/renameio/v2"

	"keytempo/daemon/api"
)

type account struct {
	name, hash string
	uid        int
}

// SetUser adds or replaces an account. If password is empty, the account has no password.
func (h *Harness) SetUser(name string, uid int, password string) error {
	a := account{name: name, uid: uid}
	if password != "" {
		var err error
		if a.hash, err = h.hashPassword(password); err != nil {
			return err
		}
	}
	h.users = append(slices.DeleteFunc(h.users, func(old account) bool { return old.name == name || old.uid == uid }), a)
	return h.writeUsers()
}

// AddAlias adds a second passwd entry with the uid and password of an existing account.
func (h *Harness) AddAlias(alias, name string) error {
	for _, a := range h.users {
		if a.name == name {
			a.name = alias
			h.users = append(h.users, a)
			return h.writeUsers()
		}
	}
	return fmt.Errorf("no account is named %q", name)
}

// RemoveUser removes an account from the passwd file.
func (h *Harness) RemoveUser(name string) error {
	h.users = slices.DeleteFunc(h.users, func(a account) bool { return a.name == name })
	return h.writeUsers()
}

// writeUsers writes hashes to the passwd file, where pam_unix can read them without root.
func (h *Harness) writeUsers() error {
	var passwd strings.Builder
	for _, a := range h.users {
		fmt.Fprintf(&passwd, "%s:%s:%d:100::/:/bin/sh\n", a.name, a.hash, a.uid)
	}
	return errors.Join(
		renameio.WriteFile(h.Path("passwd"), []byte(passwd.String()), 0o600),
		os.WriteFile(h.Path("group"), []byte("users:x:100:\nsudo:x:27:alice,bob\n"), 0o600))
}

// hashPassword uses sha512crypt with its minimum round count, unless UseDefaultHash is set. pam_unix
// hashes twice at each login, which with yescrypt is most of pamclient's CPU time.
func (h *Harness) hashPassword(password string) (string, error) {
	var setting *C.char
	if h.UseDefaultHash {
		setting = C.crypt_gensalt_ra(nil, 0, nil, 0)
	} else {
		setting = C.CString("$6$rounds=1000$keytempo")
	}
	text := C.CString(password)
	var (
		scratch unsafe.Pointer
		size    C.int
	)
	hashed := C.GoString(C.crypt_ra(text, setting, &scratch, &size))
	C.free(scratch)
	C.free(unsafe.Pointer(text))
	C.free(unsafe.Pointer(setting))
	if hashed == "" {
		return "", errors.New("crypt could not hash a password")
	}
	return hashed, nil
}

// GetStatus returns an account's status. It blocks until any pending profile update completes.
func (h *Harness) GetStatus(user string) (api.Status, error) {
	var status api.Status
	stdout, stderr, err := h.RunCLI("", "status", "--json", user)
	if err != nil {
		return status, fmt.Errorf("%w: %s", err, stderr)
	}
	err = json.Unmarshal([]byte(stdout), &status)
	return status, err
}

// EnforceAccount enforces an account through the CLI, and returns its recovery codes.
func (h *Harness) EnforceAccount(user string) ([]string, error) {
	codes, stderr, _ := h.RunCLI("", "enforce", user, "--pam-dir", h.Path("pam.d")) // fails, because stdin holds no confirmation code
	if codes == "" {
		return nil, errors.New(stderr)
	}
	if _, stderr, err := h.RunCLI(codes, "enforce", user, "--confirm"); err != nil {
		return nil, fmt.Errorf("%w: %s", err, stderr)
	}
	return strings.Fields(codes), nil
}
