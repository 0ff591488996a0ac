package doctor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"keytempo/daemon/store"
)

// The types that packaging/selinux/keytempo.cil assigns.
const (
	daemonDomain   = "keytempod_t"
	daemonExecType = "keytempod_exec_t"
	storeType      = "keytempo_var_lib_t"
	memfdType      = "keytempo_tmpfs_t"
	// The state and marker directories keep the distribution's type.
	searchableType = "var_lib_t"
)

// The values of SELINUX in /etc/selinux/config.
const (
	modeEnforcing  = "enforcing"
	modePermissive = "permissive"
	modeDisabled   = "disabled"
)

var configModePattern = regexp.MustCompile(`(?m)^SELINUX=(enforcing|permissive)\s*$`)

// selinuxSystem reads the SELinux state of the tree at root.
type selinuxSystem struct {
	root string
	// readType returns the SELinux type of a file, or "" if it has no label.
	readType func(path string) string
}

func newSELinuxSystem(root string) selinuxSystem { return selinuxSystem{root, readFileType} }

// CheckSELinuxModule returns an error that names the fix if SELinux is enforcing
// in the tree at root and its policy lacks keytempo's module.
func CheckSELinuxModule(root string) error {
	s := newSELinuxSystem(root)
	if s.readMode() != modeEnforcing {
		return nil
	}
	if loaded, err := s.isModuleLoaded(); err == nil && !loaded {
		return errors.New("SELinux is enforcing and keytempo's policy module is not loaded, " +
			"so login programs may be unable to reach keytempod. To fix that, run: " + s.formatLoadCommand())
	}
	return nil
}

func (c *checker) checkSELinux() string {
	s := newSELinuxSystem(c.Root)
	for _, f := range s.collectFindings() {
		c.addFinding(f.Level, f.Text, f.Fix)
	}
	state := "SELinux is " + s.readMode()
	if s.readMode() != modeDisabled {
		state += " and keytempo's policy module is loaded"
	}
	// journalctl hides the system's entries from other users, without an error.
	if c.Root == "/" && os.Geteuid() != 0 {
		return state + "; run doctor as root to look for denials"
	}
	return state + "; no SELinux or AppArmor denial concerns keytempo"
}

func (s selinuxSystem) collectFindings() (findings []Finding) {
	var installFix string // set if the module or a label is at fault, which explains any denial
	if mode := s.readMode(); mode != modeDisabled {
		level := Warning
		if mode == modeEnforcing {
			level = Problem
		}
		loaded, err := s.isModuleLoaded()
		var faults []string
		switch {
		case err != nil:
			findings = append(findings, Finding{Level: Warning, Text: err.Error(), Fix: "run doctor as root"})
		case !loaded:
			faults = []string{"SELinux is " + mode + " and keytempo's policy module is not loaded"}
		default:
			faults = s.listWrongLabels()
		}
		for _, fault := range faults {
			installFix = s.formatLoadCommand()
			findings = append(findings, Finding{Level: level, Text: fault, Fix: installFix})
		}
	}
	return append(findings, s.collectDenialFindings(installFix)...)
}

func (s selinuxSystem) path(name string) string { return filepath.Join(s.root, name) }

func (s selinuxSystem) glob(patterns ...string) []string {
	return (&checker{Host: Host{Root: s.root}}).globRoot(patterns...)
}

func (s selinuxSystem) readText(name string) string {
	text, _ := os.ReadFile(s.path(name)) // a missing file reads as ""
	return strings.TrimRight(string(text), "\x00\n")
}

// readMode returns the kernel's mode. For a tree that is not running, it
// returns the mode of the next boot.
func (s selinuxSystem) readMode() string {
	switch s.readText("sys/fs/selinux/enforce") {
	case "1":
		return modeEnforcing
	case "0":
		return modePermissive
	}
	if match := configModePattern.FindStringSubmatch(s.readText("etc/selinux/config")); match != nil && s.root != "/" {
		return match[1]
	}
	return modeDisabled
}

var configTypePattern = regexp.MustCompile(`(?m)^SELINUXTYPE=([\w.-]+)\s*$`)

// findPolicyFile returns the configured policy's binary file of the highest version, or "".
func (s selinuxSystem) findPolicyFile() (path string) {
	if match := configTypePattern.FindStringSubmatch(s.readText("etc/selinux/config")); match != nil {
		for _, candidate := range s.glob("etc/selinux/" + match[1] + "/policy/policy.[0-9][0-9]") {
			path = candidate
		}
	}
	return path
}

// isModuleLoaded searches the binary policy's symbol table for the daemon's
// domain. It prefers the kernel's copy, which not every domain may read.
func (s selinuxSystem) isModuleLoaded() (bool, error) {
	policy, err := os.ReadFile(s.path("sys/fs/selinux/policy"))
	if path := s.findPolicyFile(); err != nil && path != "" {
		policy, err = os.ReadFile(path)
	}
	if err != nil {
		return false, fmt.Errorf("read the SELinux policy: %w", err)
	}
	return bytes.Contains(policy, []byte(daemonExecType)), nil
}

func (s selinuxSystem) formatLoadCommand() string {
	script := "/usr/libexec/keytempo/selinux-module"
	if local := "/usr/local/libexec/keytempo/selinux-module"; s.glob(local[1:]) != nil {
		script = local
	}
	return script + " load && systemctl restart keytempod"
}

// readDaemonDomain returns the domain of the running daemon, or "".
func (s selinuxSystem) readDaemonDomain() string {
	pid, _, _ := strings.Cut(s.readText("sys/fs/cgroup/system.slice/keytempod.service/cgroup.procs"), "\n")
	if pid == "" {
		return ""
	}
	return parseContextType(s.readText("proc/" + pid + "/attr/current"))
}

// listWrongLabels describes the daemon's process and program, and the first file
// of the store, whose type is not the one that the module assigns.
func (s selinuxSystem) listWrongLabels() (faults []string) {
	if domain := s.readDaemonDomain(); domain != "" && domain != daemonDomain {
		faults = append(faults, fmt.Sprintf("keytempod runs in the SELinux domain %s, expected %s", domain, daemonDomain))
	}
	hasWrongType := func(path, expected string) bool {
		actual := cmp.Or(s.readType(path), expected)
		if actual != expected {
			faults = append(faults, fmt.Sprintf("%s has the SELinux type %s, expected %s", path, actual, expected))
		}
		return actual != expected
	}
	for _, path := range s.glob("usr/*bin/keytempod", "usr/local/*bin/keytempod") {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			hasWrongType(path, daemonExecType)
		}
	}
	stateDirectory := s.path(store.DefaultDir)
	// The check "files" reports a store that cannot be read.
	_ = filepath.WalkDir(stateDirectory, func(path string, _ fs.DirEntry, _ error) error {
		expected := storeType
		if path == stateDirectory || path == filepath.Join(stateDirectory, "enforced") {
			expected = searchableType
		}
		if hasWrongType(path, expected) {
			return fs.SkipAll
		}
		return nil
	})
	return faults
}

func readFileType(path string) string {
	label := make([]byte, unix.PathMax)
	size, err := unix.Lgetxattr(path, "security.selinux", label)
	if err != nil {
		return ""
	}
	return parseContextType(strings.TrimRight(string(label[:size]), "\x00"))
}

var contextPattern = regexp.MustCompile(`^[\w.-]+:[\w.-]+:([\w.-]+)(?::|$)`)

// parseContextType returns the type of "user:role:type:level", or "" for other text.
func parseContextType(context string) string {
	if match := contextPattern.FindStringSubmatch(context); match != nil {
		return match[1]
	}
	return ""
}
