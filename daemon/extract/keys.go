package extract

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"keytempo/evdev"
)

// A KeySequence is the physical keys that type a password, modifiers aside.
// It is as secret as the password.
type KeySequence []evdev.Key

// Format prints nothing of the key sequence.
func (KeySequence) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[key sequence]") }

// isSameKey lets the keypad stand in for the main keys. Its digits are the
// number row's on every layout, but the main keys of its operators vary.
func isSameKey(a, b evdev.Key) bool {
	a, b = a.OnNumberRow(), b.OnNumberRow()
	return a == b || a.IsKeypad() || b.IsKeypad()
}

// estimateKeyCount bounds how many keys, modifiers aside, type the password.
func estimateKeyCount(password []byte) (minCount, maxCount int) {
	for len(password) > 0 {
		r, size := utf8.DecodeRune(password)
		password = password[size:]
		minCount++
		maxCount++
		// An accent, alone or on a letter, may come from a dead key.
		if r >= utf8.RuneSelf || strings.ContainsRune("`'\"^~", r) {
			maxCount++
		}
	}
	return minCount, maxCount
}
