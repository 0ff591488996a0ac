package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ModuleControl is the module's control field, as the manual gives it.
const ModuleControl = "[ignore=ignore module_unknown=ignore perm_denied=ok default=die]"

// stacks are the harness's PAM services. WriteStack substitutes the upper-case placeholders.
var stacks = map[string]string{
	"login": `
auth KEYTEMPO
auth [success=1 default=ignore] pam_unix.so nullok
auth requisite pam_deny.so
auth required pam_permit.so`,

	"debian-faillock": `
auth requisite FAILLOCK preauth
auth KEYTEMPO
auth [success=2 default=ignore] pam_unix.so nullok
auth [default=die] FAILLOCK authfail
auth requisite pam_deny.so
auth required pam_permit.so`,

	"fedora-faillock": `
auth required FAILLOCK preauth silent
auth KEYTEMPO
auth sufficient pam_unix.so nullok
auth required FAILLOCK authfail
auth required pam_deny.so`,

	// Simulates another authentication method, such as a smart card, that accepts the login.
	"admits-anyone": `
auth KEYTEMPO
auth required pam_permit.so`,

	"module-alone": `
auth KEYTEMPO`,

	"without-module": `
auth required pam_unix.so`,

	// Screen lockers include login's stack.
	"locker": `
auth include login`,

	"passwd": `
password required pam_permit.so
password optional MODULE`,

	"other": `
auth required pam_deny.so`,
}

func (h *Harness) writeStacks() error {
	// A stack cannot name a module whose path has a space, as a checkout's may.
	if err := os.Symlink(filepath.Join(h.BuildDir, "pam_keytempo.so"), h.Path("pam_keytempo.so")); err != nil {
		return err
	}
	if err := os.Mkdir(h.Path("pam.d"), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(h.Path("faillock"), 0o700); err != nil {
		return err
	}
	for service, stack := range stacks {
		if err := h.WriteStack(service, stack); err != nil {
			return err
		}
	}
	return nil
}

// WriteStack adds a PAM service.
func (h *Harness) WriteStack(service, stack string) error {
	module := fmt.Sprintf("%s bus=%s state=%s", h.Path("pam_keytempo.so"), h.BusAddress(), h.Path("state"))
	stack = strings.NewReplacer(
		"KEYTEMPO", ModuleControl+" "+module,
		"MODULE", module,
		// libpam resolves a relative include in /etc/pam.d, regardless of the service's directory.
		"include ", "include "+h.Path("pam.d")+"/",
		"FAILLOCK", "pam_faillock.so conf=/dev/null deny=100 dir="+h.Path("faillock"),
	).Replace(stack)
	return os.WriteFile(h.Path("pam.d", service), []byte(stack+"\n"), 0o600)
}
