package harness

import (
	"errors"
	"os"
	"syscall"
	"time"

	"keytempo/evdev"
	"keytempo/test/typist"
)

func (h *Harness) keyboardPath() string { return h.Path("keyboard") }

// connectKeyboard creates the FIFO and holds it open for writing, since the daemon treats a FIFO
// with no writer as a disconnected keyboard.
func (h *Harness) connectKeyboard() error {
	if err := syscall.Mkfifo(h.keyboardPath(), 0o600); err != nil {
		return err
	}
	reader, err := os.OpenFile(h.keyboardPath(), os.O_RDONLY|syscall.O_NONBLOCK, 0) // without a reader, opening the writer would block
	if err != nil {
		return err
	}
	defer reader.Close()
	h.keyboard, err = os.OpenFile(h.keyboardPath(), os.O_WRONLY, 0)
	return err
}

// SendKeys writes a script's events with timestamps backdated to end now, so it does not sleep. As
// with a real keyboard, the events are discarded if no reader has the device open.
func (h *Harness) SendKeys(keys typist.Script) error {
	if keys == nil {
		return nil
	}
	return h.SendKeysAt(keys, evdev.Now()-keys.Duration())
}

// SendKeysAt is SendKeys for a script that starts at startTime on the evdev clock.
func (h *Harness) SendKeysAt(keys typist.Script, startTime time.Duration) error {
	if _, err := h.keyboard.Write(keys.EncodeEvents(startTime + keys.Duration())); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// IsKeyboardOpen reports whether the daemon has the keyboard open.
func (h *Harness) IsKeyboardOpen() bool {
	writer, err := os.OpenFile(h.keyboardPath(), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	_ = writer.Close()
	return !errors.Is(err, syscall.ENXIO)
}

// SplitScript returns two functions: first sends the script's first eventCount events, and rest
// sends the remainder.
func (h *Harness) SplitScript(keys typist.Script, eventCount int) (first, rest func() error) {
	end := evdev.Now()
	step := func(records []byte) func() error {
		return func() error {
			_, err := h.keyboard.Write(records)
			return err
		}
	}
	return step(keys[:eventCount].EncodeEvents(end - keys.Duration() + keys[:eventCount].Duration())), step(keys[eventCount:].EncodeEvents(end))
}

// SendSyncDropped sends the kernel's SYN_DROPPED event, with a timestamp that is age in the past.
func (h *Harness) SendSyncDropped(age time.Duration) error {
	dropped := evdev.Event{Time: evdev.Now() - age, Type: evdev.TypeSync, Code: evdev.SyncDropped}
	report := evdev.Event{Time: dropped.Time, Type: evdev.TypeSync, Code: evdev.SyncReport}
	_, err := h.keyboard.Write(report.Append(dropped.Append(nil)))
	return err
}
