package main

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var plainName = regexp.MustCompile(`^[\pL\pN_.@+-]+$`)

// quoteName returns name, shell-quoted if a terminal or shell would interpret it:
// messages include names in commands that users paste.
func quoteName(name string) string {
	switch {
	case plainName.MatchString(name):
		return name
	case utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	quoted := strconv.Quote(name) // its escapes are also those of a shell's $'...'
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\x27`) + "'"
}

func quoteNames(names []string) string {
	var list []string
	for _, name := range names {
		list = append(list, quoteName(name))
	}
	return strings.Join(list, ", ")
}
