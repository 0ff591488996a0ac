// Package typist converts text and timings to key events, and generates synthetic typists, for
// tests and the demo.
package typist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keytempo/eval"
	"keytempo/evdev"
)

// A KeyEvent is a key press, release or autorepeat.
type KeyEvent struct {
	Offset time.Duration // from the start of the script
	Key    evdev.Key
	Down   bool
	// Repeat marks the kernel's autorepeat event for a held key.
	Repeat bool
}

// A Script is a sequence of key events in time order.
type Script []KeyEvent

// The US layout, by row: its first key, and what it types without and with Shift.
var layoutRows = []struct {
	first          evdev.Key
	plain, shifted string
}{
	{2, "1234567890-=", "!@#$%^&*()_+"},
	{14, "\b\tqwertyuiop[]\n", "\b\tQWERTYUIOP{}\n"},
	{30, "asdfghjkl;'`", `ASDFGHJKL:"~`},
	{43, `\zxcvbnm,./`, "|ZXCVBNM<>?"},
	{57, " ", " "},
}

func lookupKey(c byte) (key evdev.Key, shift bool) {
	for _, row := range layoutRows {
		if i := strings.IndexByte(row.plain, c); i >= 0 {
			return row.first + evdev.Key(i), false
		}
		if i := strings.IndexByte(row.shifted, c); i >= 0 {
			return row.first + evdev.Key(i), true
		}
	}
	panic(fmt.Sprintf("no key in the US layout produces %q", c))
}

// LookupKeys returns the key codes that produce text on a US layout, excluding Shift.
func LookupKeys(text string) []evdev.Key {
	keys := make([]evdev.Key, len(text))
	for i := range keys {
		keys[i], _ = lookupKey(text[i])
	}
	return keys
}

// BuildScript returns the events for text with the timings of t, followed by Enter. Corpora do not
// record Shift, so it is held briefly around each press that needs it.
func BuildScript(text string, t eval.KeyTimes) Script {
	const lead, shiftMargin, enterHold = 20 * time.Millisecond, 15 * time.Millisecond, 60 * time.Millisecond
	at := func(m eval.Millis) time.Duration { return lead + m.Since(t.Down[0]) }
	var s Script
	for i := range len(text) {
		key, shift := lookupKey(text[i])
		down := at(t.Down[i])
		s = append(s, KeyEvent{Offset: down, Key: key, Down: true})
		if len(t.Up) > 0 {
			s = append(s, KeyEvent{Offset: at(t.Up[i]), Key: key})
		}
		if shift {
			beforeMargin, afterMargin := shiftMargin, shiftMargin
			if i > 0 {
				beforeMargin = min(beforeMargin, (down-at(t.Down[i-1]))/3)
			}
			if i+1 < len(text) {
				afterMargin = min(afterMargin, (at(t.Down[i+1])-down)/3)
			}
			s = append(s, KeyEvent{Offset: down - beforeMargin, Key: evdev.KeyLeftShift, Down: true}, KeyEvent{Offset: down + afterMargin, Key: evdev.KeyLeftShift})
		}
	}
	last := t.Down[len(text)-1]
	enter := at(last + (last-t.Down[0])/eval.Millis(max(len(text)-1, 1))) // after the mean interval, if not recorded
	if t.Enter != nil {
		enter = at(*t.Enter)
	}
	s = append(s, KeyEvent{Offset: enter, Key: evdev.KeyEnter, Down: true}, KeyEvent{Offset: enter + enterHold, Key: evdev.KeyEnter})
	slices.SortStableFunc(s, func(a, b KeyEvent) int { return cmp.Compare(a.Offset, b.Offset) })
	return s
}

// BuildSteadyScript returns the events for text and Enter, with nearly the same gap between all
// keys.
func BuildSteadyScript(text string, gap time.Duration) Script {
	return buildPacedScript(text, gap, 0.2)
}

// BuildMachineScript returns the events for text and Enter with a constant gap, as a password
// manager sends them.
func BuildMachineScript(text string, gap time.Duration) Script { return buildPacedScript(text, gap, 0) }

func buildPacedScript(text string, gap time.Duration, jitter eval.Millis) Script {
	if text == "" {
		return Script{{Offset: gap / 2, Key: evdev.KeyEnter, Down: true}, {Offset: gap, Key: evdev.KeyEnter}}
	}
	var t eval.KeyTimes
	step := eval.Millis(gap) / eval.Millis(time.Millisecond)
	for i := range len(text) {
		down := (eval.Millis(i) + jitter*eval.Millis(i%2)) * step
		t.Down, t.Up = append(t.Down, down), append(t.Up, down+step/2)
	}
	return BuildScript(text, t)
}

// Duration returns the offset of the last event.
func (s Script) Duration() time.Duration { return s[len(s)-1].Offset }

// Concat returns the script without its Enter events, followed by next.
func (s Script) Concat(next Script) Script {
	joined := slices.DeleteFunc(slices.Clone(s), func(e KeyEvent) bool { return e.Key == evdev.KeyEnter })
	for _, e := range next {
		e.Offset += s.Duration()
		joined = append(joined, e)
	}
	return joined
}

// EncodeEvents returns the script as evdev records, with the last event's timestamp equal to end.
func (s Script) EncodeEvents(end time.Duration) []byte {
	var records []byte
	for _, e := range s {
		event := evdev.Event{Time: end - s.Duration() + e.Offset, Type: evdev.TypeKey, Code: uint16(e.Key), Value: evdev.Released}
		if e.Down {
			event.Value = evdev.Pressed
		} else if e.Repeat {
			event.Value = evdev.Repeated
		}
		records = event.Append(records)
		records = evdev.Event{Time: event.Time, Type: evdev.TypeSync, Code: evdev.SyncReport}.Append(records)
	}
	return records
}
