package cli

import (
	"os"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// SupportsEscapeCodes reports whether fd is a terminal that interprets escape codes.
func SupportsEscapeCodes(fd int) bool {
	_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil && os.Getenv("TERM") != "dumb"
}

// SanitizeText replaces each character that a terminal would interpret with '?'.
// It keeps newlines and tabs.
func SanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || r == '\n' || r == '\t' {
			return r
		}
		return '?'
	}, text)
}
