package doctor

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"keytempo/cmd/keytempo/stack"
	"keytempo/daemon/api"
	"keytempo/daemon/store"
)

const reinstallFix = "install keytempo again"

func (c *checker) checkFiles() string {
	modules := stack.FindModules(c.Root, stack.ModuleName)
	if modules == nil {
		c.addFinding(Problem, stack.ModuleName+" is not in libpam's module directory, so the password alone logs in", reinstallFix)
	}
	for _, path := range append(modules, c.globRoot("etc/pam.d", "etc/pam.d/*")...) {
		if info, ok := c.statRootOwned(path); ok && info.Mode()&0o022 != 0 {
			c.addFinding(Problem, "users other than root can write to "+path, "chmod go-w "+path)
		}
	}
	// The daemon creates these when it first starts.
	for _, directory := range store.New(c.joinRoot(store.DefaultDir)).ListDirectories() {
		if info, ok := c.statRootOwned(directory.Path); ok && info.Mode().Perm() != directory.Mode {
			c.addFinding(Problem, fmt.Sprintf("%s has mode %04o, and must have %04o", directory.Path, info.Mode().Perm(), directory.Mode),
				fmt.Sprintf("chmod %o %s", directory.Mode, directory.Path))
		}
	}
	return "the module is installed, and only root can change it, the stacks or the store"
}

// statRootOwned returns the status of path, and adds a finding if root does not own it.
func (c *checker) statRootOwned(path string) (info fs.FileInfo, exists bool) {
	info, err := os.Stat(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			c.addFinding(Warning, err.Error(), "run doctor as root")
		}
		return nil, false
	}
	// A root directory other than "/" may belong to the caller.
	if uid := info.Sys().(*syscall.Stat_t).Uid; uid != 0 && (c.Root == "/" || int(uid) != os.Geteuid()) {
		c.addFinding(Problem, fmt.Sprintf("%s belongs to uid %d", path, uid), "chown root "+path)
	}
	return info, true
}

// A busPolicy holds the allow rules of a file in system.d.
type busPolicy struct {
	Policies []struct {
		User  string `xml:"user,attr"`
		Allow []struct {
			Own         string `xml:"own,attr"`
			Destination string `xml:"send_destination,attr"`
			Interface   string `xml:"send_interface,attr"`
		} `xml:"allow"`
	} `xml:"policy"`
}

func (c *checker) checkBus() string {
	const reload = ", then: systemctl reload dbus"
	var rootCanCall, lockersCanCall bool
	rootCanOwn := map[string]bool{}
	for _, path := range c.globRoot("usr/share/dbus-1/system.d/*.conf", "etc/dbus-1/system.d/*.conf") {
		var file busPolicy
		text, err := os.ReadFile(path)
		if err == nil {
			err = xml.Unmarshal(text, &file)
		}
		if err != nil && filepath.Base(path) == api.Name+".conf" {
			c.addFinding(Problem, fmt.Sprintf("%s: %v", path, err), reinstallFix+reload)
		}
		for _, policy := range file.Policies {
			isRootPolicy := policy.User == "root" || policy.User == "0"
			for _, rule := range policy.Allow {
				grantsOwnership := rule.Own == api.Name || rule.Own == api.RootName || rule.Own == "*"
				if isRootPolicy {
					rootCanOwn[rule.Own] = true
					rootCanCall = rootCanCall || rule.Destination == api.RootName || rule.Destination == "*"
				}
				lockersCanCall = lockersCanCall || rule.Interface == api.LoginInterface
				if grantsOwnership && !isRootPolicy {
					c.addFinding(Problem, path+" lets users other than root own the daemon's bus name, and so receive passwords",
						fmt.Sprintf("delete its <allow own=%q/>%s", rule.Own, reload))
				}
			}
		}
	}
	switch {
	case !rootCanOwn[api.Name] && !rootCanOwn["*"]:
		c.addFinding(Problem, "no bus policy lets root own "+api.Name, reinstallFix+reload)
	case !rootCanOwn[api.RootName] && !rootCanOwn["*"] || !rootCanCall:
		c.addFinding(Problem, "no bus policy lets root own and call "+api.RootName, reinstallFix+reload)
	case !lockersCanCall:
		c.addFinding(Problem, "the bus policy does not let screen lockers call "+api.LoginInterface, reinstallFix+reload)
	}
	if c.globRoot("usr/share/dbus-1/system-services/"+api.Name+".service", "usr/local/share/dbus-1/system-services/"+api.Name+".service") == nil {
		c.addFinding(Warning, "the bus cannot start the daemon: "+api.Name+".service is missing", reinstallFix)
	}
	return "only root may own " + api.Name + ", and the bus can start it"
}
