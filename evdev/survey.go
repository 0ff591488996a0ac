package evdev

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Keyboard is a device that has typing keys.
type Keyboard struct {
	Path, Name     string
	Software, UHID bool // as in a Stroke
}

// Keyboards lists those of every seat under a root directory, and opens none.
func Keyboards(root string) (all []Keyboard) {
	entries, _ := os.ReadDir(filepath.Join(root, inputDir)) // missing on a machine with no input device
	for _, entry := range entries {
		class := filepath.Join(root, classDir, entry.Name())
		if software, uhid, err := originAt(class); err == nil && isKeyboard(class) {
			all = append(all, Keyboard{filepath.Join(root, inputDir, entry.Name()), readText(class + "/device/name"), software, uhid})
		}
	}
	return all
}

// IsUHIDRootOnly reports whether root alone can create uhid devices under a root
// directory. With an ACL, the mode's group bits are its mask. udev's tag uaccess grants
// an ACL only during a session, but a device outlives that.
func IsUHIDRootOnly(root string) bool {
	const uhidRecord = udevDir + "/c10:239"
	var stat syscall.Stat_t
	return syscall.Stat(filepath.Join(root, "dev/uhid"), &stat) == nil && stat.Uid == 0 && stat.Mode&0o022 == 0 &&
		!strings.Contains(readText(filepath.Join(root, uhidRecord)), ":uaccess")
}
