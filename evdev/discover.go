package evdev

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	inputDir = "/dev/input"
	classDir = "/sys/class/input"
	udevDir  = "/run/udev/data"

	// DefaultSeat has every device that udev gave to no other seat.
	DefaultSeat = "seat0"
)

// keyboardsOn lists the seat's event nodes that have typing keys. It reads only
// sysfs and udev's records, since opening a node can wake its hardware.
func keyboardsOn(seat string) []string {
	entries, _ := os.ReadDir(inputDir) // missing on a machine with no input device
	var nodes []string
	for _, entry := range entries {
		node := entry.Name()
		if isKeyboard(classDir+"/"+node) && seatOf(node) == seat {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// isKeyboard takes a node's path in sysfs.
func isKeyboard(class string) bool {
	return strings.HasPrefix(filepath.Base(class), "event") && hasTypingKeys(readText(class+"/device/capabilities/key"))
}

// readText returns nothing for a file that an unplugged device took with it.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// hasTypingKeys reads a sysfs key bitmap: hexadecimal longs, highest first.
// One such key is enough, since a keyboard may be split over several nodes.
func hasTypingKeys(bitmap string) bool {
	words := strings.Fields(bitmap)
	slices.Reverse(words)
	for i, text := range words {
		word, _ := strconv.ParseUint(text, 16, 64)
		for ; word != 0; word &= word - 1 {
			if key := Key(i*bits.UintSize + bits.TrailingZeros64(word)); key.IsText() || key.IsEnter() {
				return true
			}
		}
	}
	return false
}

func seatOf(node string) string {
	record := readText(udevDir + "/c" + readText(classDir+"/"+node+"/dev"))
	for line := range strings.SplitSeq(record, "\n") {
		if seat, ok := strings.CutPrefix(line, "E:ID_SEAT="); ok {
			return seat
		}
	}
	return DefaultSeat
}

// origin goes by the device's place in sysfs. A uinput or uhid device can claim
// any name and bus, but it cannot choose its parent.
func origin(node string) (software, uhid bool, err error) { return originAt(classDir + "/" + node) }

func originAt(class string) (software, uhid bool, err error) {
	place, err := os.Readlink(class)
	if err != nil {
		return false, false, fmt.Errorf("find it in sysfs: %w", err)
	}
	place, software = strings.CutPrefix(place, "../../devices/virtual/")
	return software, software && strings.HasPrefix(place, "misc/uhid/"), nil
}
