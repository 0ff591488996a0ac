// Package doctor checks a host for misconfigurations that break or bypass
// keytempo. It changes nothing and opens no keyboard or microphone.
package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"keytempo/config"
)

// A Level is a finding's severity.
type Level string

// A problem breaks keytempo or defeats it. A warning may be the admin's choice.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// A Finding is one result of one check.
type Finding struct {
	Check string `json:"check"`
	Level Level  `json:"level"`
	Text  string `json:"text"`
	Fix   string `json:"fix,omitempty"`
}

// A Host is the system under the directory Root.
type Host struct {
	Root string
	// DaemonErr is the error from calling the daemon, or nil if it answers.
	DaemonErr error
	// ListGroupMembers returns the names of the users in the group gid.
	ListGroupMembers func(gid uint32) []string
}

type checker struct {
	Host
	settings  config.Config
	checkName string
	findings  []Finding
}

// RunChecks returns at least one finding for each check.
func RunChecks(host Host) []Finding {
	c := &checker{Host: host}
	for _, check := range []struct {
		name string
		run  func() (okText string)
	}{
		{"settings", c.checkSettings}, // first, since the others use them
		{"stacks", c.checkStacks},
		{"daemon", c.checkDaemon},
		{"bus", c.checkBus},
		{"keyboards", c.checkKeyboards},
		{"input", c.checkInputPermissions},
		{"sound", c.checkSound},
		{"files", c.checkFiles},
		{"accounts", c.checkAccounts},
		{"selinux", c.checkSELinux},
	} {
		previousCount := len(c.findings)
		c.checkName = check.name
		if okText := check.run(); len(c.findings) == previousCount {
			c.addFinding(OK, okText, "")
		}
	}
	return c.findings
}

// addFinding ignores a duplicate, as from a file that many services include.
func (c *checker) addFinding(level Level, text, fix string) {
	if f := (Finding{c.checkName, level, text, fix}); !slices.Contains(c.findings, f) {
		c.findings = append(c.findings, f)
	}
}

func (c *checker) joinRoot(name string) string { return filepath.Join(c.Root, name) }

// globRoot returns the paths under the root that match any pattern.
func (c *checker) globRoot(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(c.Root), pattern) // the patterns are constants
		for _, name := range names {
			paths = append(paths, c.joinRoot(name))
		}
	}
	return paths
}

func (c *checker) checkSettings() string {
	path := c.joinRoot(config.DefaultPath)
	var err error
	if c.settings, err = config.Load(path); err != nil {
		c.settings = config.Default()
		c.addFinding(Problem, err.Error(), "correct the file, then: systemctl reload keytempod")
	}
	if c.settings.KeyboardPipe != "" {
		c.addFinding(Problem, "keyboard_pipe is set, so no real keyboard is read", "delete keyboard_pipe from "+path)
	}
	return fmt.Sprintf("%s is valid, or absent", path)
}

func (c *checker) checkDaemon() string {
	if c.DaemonErr != nil {
		c.addFinding(Problem, "enforced accounts cannot log in: "+c.DaemonErr.Error(),
			"systemctl enable --now keytempod; if that fails, see journalctl -u keytempod")
	}
	return "keytempod answers"
}

func (c *checker) checkSound() string {
	sound := c.settings.Sound
	if !sound.Enabled {
		return "the microphone is off"
	}
	sockets := c.globRoot("run/user/*/pulse/native", "run/pulse/native")
	if sound.Socket != "" {
		sockets = []string{c.joinRoot(sound.Socket)}
	}
	for _, socket := range sockets {
		if info, err := os.Stat(socket); err == nil && info.Mode().Type() == fs.ModeSocket {
			return "there is a sound server at " + socket + `; "keytempo status" says whether it delivers audio`
		}
	}
	c.addFinding(Warning, "sound is on, but no sound server is running, so logins are scored by timing alone",
		"start PulseAudio or pipewire-pulse; a console login needs a system-wide one")
	return ""
}
