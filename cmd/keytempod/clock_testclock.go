//go:build testclock

package main

import (
	"os"
	"time"

	"keytempo/daemon"
)

// An offsetClock runs ahead of the system's by the duration in a file, so that an
// end-to-end test can step the time. Released programs do not contain it.
type offsetClock struct {
	daemon.SystemClock
	path string
}

func newClock() daemon.Clock { return offsetClock{path: os.Getenv("KEYTEMPO_CLOCK_OFFSET_FILE")} }

func (c offsetClock) Now() time.Time {
	text, _ := os.ReadFile(c.path) // no file means no offset
	offset, _ := time.ParseDuration(string(text))
	return time.Now().Add(offset)
}
