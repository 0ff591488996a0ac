package setup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"keytempo/cmd/keytempo/stack"
)

const (
	pamAuthUpdate         = "/usr/sbin/pam-auth-update"
	pamAuthUpdateState    = "var/lib/pam"
	pamAuthUpdateProfiles = "usr/share/pam-configs"
	commonFiles           = "etc/pam.d/common-*"
)

// planPamAuthUpdate runs the tool on a copy first. That gives the exact diff,
// with renumbered jumps, and shows whether the tool skips a hand-edited file,
// which its exit status does not.
func planPamAuthUpdate(root string, system *stack.System, undo bool) (Plan, error) {
	args := []string{"--enable", "keytempo"}
	if undo {
		args[0] = "--remove"
	} else if !pathExists(root, pamAuthUpdateProfiles+"/keytempo") {
		return Plan{}, fmt.Errorf("%s is missing; install keytempo again", filepath.Join(root, pamAuthUpdateProfiles, "keytempo"))
	}
	scratchRoot, err := os.MkdirTemp("", "keytempo-setup-")
	if err != nil {
		return Plan{}, err
	}
	defer os.RemoveAll(scratchRoot)
	commonNames, err := copyFiles(root, scratchRoot, commonFiles)
	for _, dir := range []string{pamAuthUpdateState, pamAuthUpdateProfiles} {
		_, dirErr := copyFiles(root, scratchRoot, dir+"/*")
		err = errors.Join(err, dirErr)
	}
	if err == nil {
		err = runPamAuthUpdate(scratchRoot, args)
	}
	if err != nil {
		return Plan{}, fmt.Errorf("run pam-auth-update on a copy: %w", err)
	}

	plan := Plan{Summary: "pam-auth-update " + strings.Join(args, " ") + " will make this change:"}
	edited := system
	for _, name := range commonNames {
		path := filepath.Join(root, name)
		before, beforeErr := os.ReadFile(path)
		after, afterErr := os.ReadFile(filepath.Join(scratchRoot, name))
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return Plan{}, err
		}
		plan.Diff += formatDiff(path, before, path, after)
		edited = edited.WithFile(filepath.Base(name), string(after))
	}
	if !strings.Contains(plan.Diff, stack.ModuleName) {
		return Plan{Summary: "pam-auth-update leaves " + filepath.Join(root, commonFiles) + " alone, as they were edited by hand."}, nil
	}
	// For example, it keeps a line that was added below its block, as pam_faillock's
	// often is, but resets the longer jump that passed over that line.
	if regression, found := stack.FindRegression(system, edited); found {
		return Plan{Summary: fmt.Sprintf("pam-auth-update is not run, because its result would break the service %q:\n%s.", regression.Service, regression)}, nil
	}
	plan.Apply = func() error { return runPamAuthUpdate(root, args) }
	return plan, nil
}

// runPamAuthUpdate asks nothing, and writes only under root and a temporary directory.
func runPamAuthUpdate(root string, args []string) error {
	command := exec.Command(pamAuthUpdate, args...) //nolint:gosec // the arguments are constants
	command.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND=noninteractive"}
	if root != "/" {
		// A version without --root would ignore the option, and change the host.
		if script, err := os.ReadFile(pamAuthUpdate); err != nil || !bytes.Contains(script, []byte("'--root'")) {
			return fmt.Errorf("this pam-auth-update has no --root; run pam-auth-update %s yourself", strings.Join(args, " "))
		}
		debconf, err := os.MkdirTemp("", "keytempo-debconf-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(debconf)
		settings := filepath.Join(debconf, "debconf.conf")
		if err := os.WriteFile(settings, fmt.Appendf(nil, scratchDebconf, debconf), 0o600); err != nil {
			return err
		}
		command.Args, command.Env = append(command.Args, "--root", root), append(command.Env, "DEBCONF_SYSTEMRC="+settings)
	}
	return runCommand(command)
}

// scratchDebconf is a debconf configuration that keeps answers out of the machine's database, which --root does not move.
const scratchDebconf = `Config: config
Templates: templates

Name: config
Driver: File
Filename: %[1]s/config.dat

Name: templates
Driver: File
Filename: %[1]s/templates.dat
`
