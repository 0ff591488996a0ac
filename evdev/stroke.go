// Package evdev turns a seat's keyboards into strokes. Devices are opened
// read-only and never grabbed. Strokes live in one fixed array, for a minute
// at most, and are wiped when the Listener closes.
package evdev

import (
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// A Stroke is one press and release of a key. Times are on the clock of Now.
type Stroke struct {
	Key      Key
	Down     time.Duration
	Up       time.Duration // zero while the key is held
	Repeated bool          // held long enough to autorepeat
	Software bool          // from a device that a program made, through uinput or uhid
	UHID     bool          // through uhid, as BlueZ does for a Bluetooth LE keyboard
	Lost     bool          // no key: events went missing at Down

	device int // whose release this stroke waits for
}

// Format prints nothing of the stroke, so that no log line can leak a key.
func (Stroke) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[stroke]") }

// Now reads CLOCK_BOOTTIME. It never steps, and it runs on through suspend, so
// strokes from before a sleep do not look fresh after it.
func Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only on an unknown clock
	return time.Duration(now.Nano())
}
