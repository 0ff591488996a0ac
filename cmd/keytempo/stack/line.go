// Package stack evaluates the auth lines of PAM services as libpam runs them,
// and plans edits that put keytempo's line where it guards every password. It
// writes no file and loads no module.
package stack

import (
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The PAM line that loads keytempo, and its parts.
const (
	ModuleControl = "[ignore=ignore module_unknown=ignore perm_denied=ok default=die]"
	ModuleName    = "pam_keytempo.so"
	ModuleLine    = "auth " + ModuleControl + " " + ModuleName
)

// A Line is one auth module, or an include. It is immutable: an edit makes a copy.
type Line struct {
	Path   string // with links resolved
	Number int    // of its first physical line; for a planned line, its neighbor's
	Module string // without its directory; for an include, the file as written

	moduleType string // "auth" or "-auth"
	control    string // a keyword in lower case, or actions in brackets
	modulePath string
	arguments  []string // as written, with any brackets
	actions    actionTable
	facts      moduleFacts
	origin     *Line // identifies the line across copies
}

// Location is the line's file and number.
func (l *Line) Location() string { return l.Path + ":" + strconv.Itoa(l.Number) }

// String is the line in PAM's syntax.
func (l *Line) String() string {
	return strings.Join(append([]string{l.moduleType, l.control, l.modulePath}, l.arguments...), " ")
}

func (l *Line) isKeytempo() bool { return l.facts.role == roleKeytempo }

func (l *Line) isInclude() bool {
	return l.control == "include" || l.control == "@include" || l.control == "substack"
}

func (l *Line) hasArgument(names ...string) bool {
	return slices.ContainsFunc(l.arguments, func(argument string) bool { return slices.Contains(names, argument) })
}

func (l *Line) withControl(control string) *Line {
	edited := *l
	edited.control, edited.actions = control, parseControl(control)
	return &edited
}

// withTryFirstPass returns a copy that takes an earlier token, and prompts if there is none.
func (l *Line) withTryFirstPass() *Line {
	edited := *l
	edited.arguments = append(slices.DeleteFunc(slices.Clone(l.arguments), func(argument string) bool {
		return argument == "use_first_pass" || argument == "try_first_pass"
	}), "try_first_pass")
	return &edited
}

// blanks are libpam's delimiters. A carriage return is part of a token.
const blanks = " \t"

var tokenPattern = regexp.MustCompile(`\[(?:\\\]|[^\]])*\]?|[^ \t]+`)

// parseFile returns the lines that libpam adds to the auth stack. These include
// lines of an unknown type, which it runs as failures.
func parseFile(path, text string) (lines []*Line) {
	for number, logicalLine := range splitLogicalLines(text) {
		if line := parseLine(logicalLine); line != nil {
			line.Path, line.Number = path, number
			lines = append(lines, line)
		}
	}
	return lines
}

// parseLine returns nil for a line of another module type.
func parseLine(text string) *Line {
	tokens := tokenPattern.FindAllString(text, -1)
	if len(tokens) == 0 {
		return nil
	}
	if strings.EqualFold(tokens[0], "@include") { // Debian's extension
		tokens = slices.Insert(tokens, 0, "auth")
	}
	moduleType := strings.ToLower(strings.TrimPrefix(tokens[0], "-"))
	if moduleType == "account" || moduleType == "password" || moduleType == "session" {
		return nil
	}
	for len(tokens) < 3 {
		tokens = append(tokens, "")
	}
	line := &Line{moduleType: tokens[0], control: normalizeControl(tokens[1]), modulePath: tokens[2], arguments: tokens[3:]}
	line.origin, line.actions, line.Module = line, parseControl(line.control), strings.Trim(line.modulePath, "[]")
	if line.isInclude() || moduleType != "auth" || line.Module == "" {
		line.facts = malformedFacts // an include runs as a line only if its file cannot be loaded
		return line
	}
	line.Module = filepath.Base(line.Module)
	line.facts = lookupFacts(line)
	return line
}

// splitLogicalLines drops comments and joins continued lines, as libpam does.
// It yields each with the number of its first physical line.
func splitLogicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var firstNumber int
		var parts []string
		for index, physicalLine := range strings.Split(text, "\n") {
			part, _, hasComment := strings.Cut(physicalLine, "#")
			if part = strings.Trim(part, blanks); part == "" {
				continue
			}
			if parts == nil {
				firstNumber = index + 1
			}
			parts = append(parts, strings.TrimSuffix(part, `\`))
			if !hasComment && strings.HasSuffix(part, `\`) {
				continue
			}
			if !yield(firstNumber, strings.Join(parts, " ")) {
				return
			}
			parts = nil
		}
	}
}
