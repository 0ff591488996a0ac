// Package extract finds a password's sample among the strokes typed at a prompt.
// It knows no keyboard layout: it follows corrections by physical key, and
// leaves it to the sealed profile to say which keys type the password.
package extract

import (
	"slices"
	"time"

	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/model"
)

// These bound the time from the last stroke to the end of the prompt.
const (
	// A prompt returns within milliseconds of Enter; the rest is for a machine under load.
	maxEnterAge = 2 * time.Second
	// maxClickAge leaves time to move the pointer to a button.
	maxClickAge = 10 * time.Second
	// A locker that already has the password may first wait for pam_fprintd's 30 s timeout.
	maxLookBackAge = 35 * time.Second
)

// A Line is the keys that remained after corrections when the password was submitted.
type Line struct {
	keys []typedKey
	// truncation is why earlier keys were discarded, if that can explain a missing sample.
	truncation error
	// hasCapsLock is set if Caps Lock followed a key. Some layouts make it Backspace.
	hasCapsLock bool
	// precedesPrompt is set if the first key is older than the prompt, and so may have only woken the screen.
	precedesPrompt bool
}

type typedKey struct {
	evdev.Stroke
	// next is when the following key was pressed, or zero if a correction or
	// the end of the line came first.
	next time.Duration
}

// ApplyEdits applies the corrections in strokes. If they do not end with Enter, a
// click, Ctrl-M or Ctrl-J submitted them, and the last key has no gap.
// promptStart is when the prompt began if strokes may precede it, and otherwise zero.
func ApplyEdits(strokes []evdev.Stroke, now, promptStart time.Duration) (Line, error) {
	var last evdev.Stroke // of the text keys and Enter, so that no other key renews the line
	for _, s := range strokes {
		if s.Key.IsText() || s.Key.IsEnter() {
			last = s
		}
	}
	if last.Key == 0 {
		return Line{}, policy.CauseNothingTyped
	}
	maxAge := maxClickAge
	if last.Down < promptStart {
		maxAge = maxLookBackAge
	} else if last.Key.IsEnter() {
		maxAge = maxEnterAge
	}
	if age := now - last.Down; age < 0 || age > maxAge {
		return Line{}, policy.CauseStale
	}
	if last.Software {
		return Line{}, policy.CauseSoftwareKeyboard
	}

	// Never reallocated, so that Wipe reaches every key that it has held.
	line := Line{keys: make([]typedKey, 0, len(strokes))}
	var chordUntil time.Duration
	contiguous := false // the last stroke added the line's last key
	setNextPress := func(at time.Duration) {
		if contiguous {
			line.keys[len(line.keys)-1].next = at
		}
	}
	restart := func(truncation error) { line, contiguous = Line{keys: line.keys[:0], truncation: truncation}, false }
	for index, s := range strokes {
		isLast := index == len(strokes)-1
		switch {
		case isLast && s.Key.IsEnter():
			setNextPress(s.Down)
		case s.Lost:
			restart(policy.CauseEventsDropped)
			chordUntil = 0
		case s.Key.IsMedia():
			contiguous = false
		case isSymbolModifier(s.Key):
			line.hasCapsLock = line.hasCapsLock || s.Key == evdev.KeyCapsLock && len(line.keys) > 0
		case isChordModifier(s.Key) && s.Up == 0:
			chordUntil = now
		case isChordModifier(s.Key):
			chordUntil = max(chordUntil, s.Up)
		case s.Down < chordUntil && isLast && (s.Key == evdev.KeyM || s.Key == evdev.KeyJ):
		case s.Down < chordUntil:
			// Ctrl-U, Ctrl-W, Ctrl-V, Alt-Tab: which it was depends on the layout.
			// Only what is typed after it is certain.
			restart(nil)
		case s.Key.IsText():
			setNextPress(s.Down)
			line.keys, contiguous = append(line.keys, typedKey{Stroke: s}), true
		case s.Key == evdev.KeyBackspace && !s.Repeated && len(line.keys) > 0:
			line.keys, contiguous = line.keys[:len(line.keys)-1], false
			line.clearLastGap()
		case s.Key.IsEnter():
			restart(nil)
		case len(line.keys) > 0:
			// An arrow, Home, End, Delete, Escape, or a held Backspace, whose
			// repeats each program counts for itself.
			restart(policy.CauseUntrackedEdit)
		}
	}
	line.precedesPrompt = len(line.keys) > 0 && line.keys[0].Down < promptStart
	return line, nil
}

func isSymbolModifier(k evdev.Key) bool {
	switch k {
	case evdev.KeyLeftShift, evdev.KeyRightShift, evdev.KeyRightAlt, evdev.KeyCapsLock, evdev.KeyNumLock:
		return true
	default:
		return false
	}
}

func isChordModifier(k evdev.Key) bool {
	switch k {
	case evdev.KeyLeftCtrl, evdev.KeyRightCtrl, evdev.KeyLeftAlt, evdev.KeyLeftMeta, evdev.KeyRightMeta:
		return true
	default:
		return false
	}
}

// clearLastGap discards the gap after the last key, whose successor was deleted.
func (l *Line) clearLastGap() {
	if len(l.keys) > 0 {
		l.keys[len(l.keys)-1].next = 0
	}
}

// TrimKeys takes the last count keys, a recovery code's, off the line.
func (l *Line) TrimKeys(count int) {
	if count > 0 {
		l.keys = l.keys[:max(len(l.keys)-count, 0)]
		l.clearLastGap()
	}
}

// Wipe erases the line.
func (l *Line) Wipe() { clear(l.keys[:cap(l.keys)]) }

// ExtractKnownSample returns the sample if the line ends with the keys that the profile
// knows. What came before them, such as a key to wake the screen, is ignored.
func (l *Line) ExtractKnownSample(sequence KeySequence) (model.Sample, error) {
	start := len(l.keys) - len(sequence)
	if start < 0 || !slices.EqualFunc(l.keys[start:], sequence, func(t typedKey, k evdev.Key) bool { return isSameKey(t.Key, k) }) {
		return model.Sample{}, l.selectCause(policy.CauseOtherKeys, len(sequence))
	}
	return buildSample(l.keys[start:])
}

// ExtractNewSample returns the whole line as the password's key sequence and sample, if it
// has as many keys as the password could take. A line that precedes its prompt is cut to
// the password's length, unless dead keys make that length uncertain.
func (l *Line) ExtractNewSample(password []byte) (KeySequence, model.Sample, error) {
	minCount, maxCount := estimateKeyCount(password)
	keys := l.keys
	if l.precedesPrompt && minCount == maxCount {
		keys = keys[max(len(keys)-minCount, 0):]
	} else if l.precedesPrompt {
		maxCount = minCount
	}
	// One error for both, or the journal would tell whose password is very short.
	if n := len(keys); n < max(minCount, model.MinKeys) || n > min(maxCount, model.MaxKeys) {
		return nil, model.Sample{}, l.selectCause(policy.CauseKeyCount, minCount)
	}
	s, err := buildSample(keys)
	if err != nil {
		return nil, model.Sample{}, err
	}
	sequence := make(KeySequence, len(keys))
	for i, t := range keys {
		sequence[i] = t.Key
	}
	return sequence, s, nil
}

// GetPressTimes returns when each key of a sample of that many keys went down.
func (l *Line) GetPressTimes(count int) []time.Duration {
	presses := make([]time.Duration, count)
	for i, t := range l.keys[len(l.keys)-count:] {
		presses[i] = t.Down
	}
	return presses
}

// selectCause prefers a more specific cause to the given one, for a line that
// should have had expectedCount keys.
func (l *Line) selectCause(cause error, expectedCount int) error {
	switch {
	case l.truncation != nil && len(l.keys) < expectedCount:
		return l.truncation
	case l.hasCapsLock && len(l.keys) > expectedCount:
		return policy.CauseUntrackedEdit
	case len(l.keys) == 0:
		return policy.CauseNothingTyped
	}
	return cause
}

func buildSample(keys []typedKey) (model.Sample, error) {
	if slices.ContainsFunc(keys, func(t typedKey) bool { return t.Software }) {
		return model.Sample{}, policy.CauseSoftwareKeyboard
	}
	s := model.Sample{Holds: make([]time.Duration, len(keys)), Gaps: make([]time.Duration, len(keys))}
	for i, t := range keys {
		s.Holds[i], s.Gaps[i] = model.Missing, model.Missing
		if t.Up != 0 {
			s.Holds[i] = t.Up - t.Down
		}
		if t.next != 0 {
			s.Gaps[i] = t.next - t.Down
		}
	}
	return s, nil
}
