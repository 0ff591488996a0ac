package evdev

// A Key is a physical key, numbered as in linux/input-event-codes.h. What it
// types depends on the layout, which this package does not know.
type Key uint16

// Keys with a meaning of their own.
const (
	KeyBackspace   Key = 14
	KeyEnter       Key = 28
	KeyLeftCtrl    Key = 29
	KeyJ           Key = 36
	KeyM           Key = 50
	KeyLeftShift   Key = 42
	KeyRightShift  Key = 54
	KeyLeftAlt     Key = 56
	KeyCapsLock    Key = 58
	KeyNumLock     Key = 69
	KeyKeypadEnter Key = 96
	KeyRightCtrl   Key = 97
	KeyRightAlt    Key = 100
	KeyLeftMeta    Key = 125
	KeyRightMeta   Key = 126

	// Codes from here up are the buttons of mice and joysticks.
	firstButton Key = 0x100
)

// IsEnter reports either Enter key.
func (k Key) IsEnter() bool { return k == KeyEnter || k == KeyKeypadEnter }

// IsText reports a key that types a character on the usual layouts.
func (k Key) IsText() bool {
	switch {
	case 2 <= k && k <= 13, // the number row
		15 <= k && k <= 27, // Tab and the upper letter row
		30 <= k && k <= 41, // the home row, and the key left of 1
		43 <= k && k <= 53, // backslash and the lower row
		k == 57,            // space
		k == 86,            // the extra key of ISO keyboards
		k == 89, k == 124:  // Ro and Yen
		return true
	}
	return k.IsKeypad()
}

// IsMedia reports a key that the desktop handles itself, so that no text field sees it.
func (k Key) IsMedia() bool {
	switch {
	case 113 <= k && k <= 115, // mute and volume
		163 <= k && k <= 166, // playback
		k == 200, k == 201,   // play and pause
		k == 224, k == 225, // screen brightness
		228 <= k && k <= 230, // keyboard backlight
		k == 248:             // microphone mute
		return true
	}
	return false
}

// IsKeypad reports a digit or an operator on the numeric keypad.
func (k Key) IsKeypad() bool {
	return 71 <= k && k <= 83 || k == 55 || k == 98 || k == 117 || k == 121
}

// keypadDigits maps the keypad's digits to the number row's.
var keypadDigits = map[Key]Key{79: 2, 80: 3, 81: 4, 75: 5, 76: 6, 77: 7, 71: 8, 72: 9, 73: 10, 82: 11}

// OnNumberRow returns the number row's key for a keypad digit, and any other
// key unchanged.
func (k Key) OnNumberRow() Key {
	if digit, ok := keypadDigits[k]; ok {
		return digit
	}
	return k
}
