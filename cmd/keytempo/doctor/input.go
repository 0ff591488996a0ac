package doctor

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"keytempo/evdev"
)

func (c *checker) checkKeyboards() string {
	var trusted []string
	for _, keyboard := range evdev.Keyboards(c.Root) {
		setting, allowed := "allow_remappers", c.settings.AllowRemappers
		if keyboard.UHID {
			setting, allowed = "allow_bluetooth_le", c.settings.TrustsUHID(evdev.IsUHIDRootOnly(c.Root))
		}
		if !keyboard.Software || allowed {
			trusted = append(trusted, fmt.Sprintf("%q", keyboard.Name))
		} else {
			c.addFinding(Warning, fmt.Sprintf("the keyboard %q is a virtual device, so its keystrokes are ignored", keyboard.Name),
				"if passwords are typed on it, set "+setting+" = true")
		}
	}
	if trusted == nil {
		c.addFinding(Problem, "there is no trusted keyboard", "connect one; keytempo cannot verify logins on a host that is only used remotely")
	}
	return "found " + strings.Join(slices.Compact(trusted), ", ")
}

// checkInputPermissions reports who can inject keystrokes: by writing events into a real
// keyboard's node, or by creating a virtual keyboard of a type that the settings trust.
func (c *checker) checkInputPermissions() string {
	var paths []string
	for _, keyboard := range evdev.Keyboards(c.Root) {
		paths = append(paths, keyboard.Path)
	}
	if c.settings.AllowRemappers {
		paths = append(paths, c.joinRoot("dev/uinput"))
	}
	if c.settings.TrustsUHID(false) {
		paths = append(paths, c.joinRoot("dev/uhid"))
	}
	for _, path := range paths {
		info, exists := c.statRootOwned(path)
		if !exists {
			continue
		}
		aclSize, _ := unix.Getxattr(path, "system.posix_acl_access", nil)
		switch gid := info.Sys().(*syscall.Stat_t).Gid; {
		case info.Mode()&0o002 != 0:
			c.addFinding(Problem, "anyone can write to "+path+", and so inject keystrokes", "chmod o-rw "+path+", and correct the udev rule that set its mode")
		case info.Mode()&0o020 == 0: // with an ACL, this bit is its mask
		case aclSize > 0:
			c.addFinding(Warning, "an ACL may let a user write to "+path+", and so inject keystrokes", "see getfacl "+path+`, and udev rules with TAG+="uaccess"`)
		default:
			for _, member := range c.ListGroupMembers(gid) {
				c.addFinding(Warning, fmt.Sprintf("%q can write to input devices through group %d, and so inject keystrokes", member, gid),
					"remove that user from the group, with gpasswd --delete")
			}
		}
	}
	return "only root can write to the keyboards"
}
