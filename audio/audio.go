// Package audio says how loud a microphone was at given instants. It speaks
// PulseAudio's protocol, which PipeWire serves too.
//
// The sound server is its user's, and may do anything, so only an unprivileged
// child process, the recorder, talks to it. Sound never leaves the recorder: it
// hands back one byte for every 4 ms, and is never told when a key was pressed.
// The parent trusts none of its bytes, and never waits for it.
package audio

import (
	"time"

	"golang.org/x/sys/unix"
)

// A Server is a sound server's socket, and the account that records from it.
type Server struct {
	Socket   string
	UID, GID uint32
}

// A Trouble is why there are no levels. None tells anything of the typing.
type Trouble uint8

// A recorder may report those up to ErrBroken.
const (
	ErrNoServer Trouble = iota + 1
	ErrRefused
	ErrNoMicrophone
	ErrMuted
	ErrUnconfined
	ErrBroken
	ErrNotStarted
	ErrNoSound
	ErrClipped
	ErrUnheard
)

var troubles = map[Trouble]string{
	ErrNoServer:     "no sound server was running",
	ErrRefused:      "the sound server refused the recorder",
	ErrNoMicrophone: "the sound server had no microphone",
	ErrMuted:        "the microphone was muted",
	ErrUnconfined:   "the recorder could not give up its privileges",
	ErrBroken:       "the sound server hung up or sent nonsense",
	ErrNotStarted:   "the recorder could not be started",
	ErrNoSound:      "the sound server sent no sound during the typing",
	ErrClipped:      "the microphone clipped; turn its volume down",
	ErrUnheard:      "the keys did not stand out from silence or other sound",
}

func (t Trouble) Error() string { return troubles[t] }

// now reads CLOCK_BOOTTIME, the clock of key presses.
func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &t) // fails only on an unknown clock
	return time.Duration(t.Nano())
}
