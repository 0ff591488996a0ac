package leak

import "testing"

// The privacy tests pass when FindPassword returns "", so it must detect each encoding.
func TestFindPasswordDetectsEachEncoding(t *testing.T) {
	for data, expected := range map[string]string{
		"nothing here":                        "",
		"x qwerty x":                          "text",
		"717765727479":                        "text in hexadecimal",
		"cXdlcnR5":                            "text in base64",
		"\x10\x11\x12\x13\x14\x15":            "8-bit key codes",
		"keys=[16 17 18 19 20 21]":            "decimal key codes",
		`{"a":[17,18,19,20,21,22]}`:           "decimal key codes",
		"KEY_Q KEY_W KEY_E KEY_R KEY_T KEY_Y": "key names",
		"\x00\x10\x00\x11\x00\x12\x00\x13\x00\x14\x00\x15\x00": "16-bit key codes",
	} {
		if actual := FindPassword([]byte(data), "qwertyu"); actual != expected {
			t.Errorf("FindPassword(%q) = %q, expected %q", data, actual, expected)
		}
	}
}
