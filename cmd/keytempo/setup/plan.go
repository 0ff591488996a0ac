// Package setup plans how keytempo's line gets into a machine's PAM stacks, or
// out of them. It writes no stack itself: that is for the distribution's tool,
// or for the admin.
package setup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
)

// A Plan is a change that has not been made. The zero value has nothing to do.
type Plan struct {
	// Summary says who makes the change, and Diff what it is.
	Summary, Diff string
	// Apply is nil if no tool can make it.
	Apply func() error
}

// PlanChange plans to add the line under a root directory, or to undo that.
func PlanChange(root string, undo bool) (Plan, error) {
	system := stack.LoadRoot(root)
	if len(system.ListServices()) == 0 {
		return Plan{}, errors.New("found no PAM service in " + stack.ListDirectories(root)[0])
	}
	if err := system.CheckLineEndings(); err != nil && !undo {
		return Plan{}, err
	}
	isPresent := slices.ContainsFunc(system.ListServices(), func(service string) bool {
		return (service == "common-auth" || service == "system-auth") && system.HasModule(service)
	})
	switch {
	case pathExists(root, authselectConf):
		return planAuthselect(root, system, isPresent, undo)
	case pathExists(root, pamAuthUpdateState) && isPresent == undo:
		return planPamAuthUpdate(root, system, undo)
	}
	return Plan{}, nil
}

// IsManaged reports whether setup can change the stacks under root through a distribution's tool.
func IsManaged(root string) bool {
	return pathExists(root, authselectConf) || pathExists(root, pamAuthUpdateState)
}

// ListManualEdits lists the edits that remain, each with its file and line, and the
// problems for which no edit is safe.
func ListManualEdits(root string, undo bool) (edits []string, err error) {
	system := stack.LoadRoot(root)
	if undo {
		return system.PlanRemoval(), nil
	}
	settings, _ := config.Load(resolveSettingsPath(root)) // an invalid file exempts nothing, as in the daemon
	var descriptions, printedGroups []string
	for _, advice := range system.Analyze(settings.Exempts).PlanFixes() {
		if !advice.Kind.IsProblem() {
			continue
		}
		description := "Problem: " + advice.String()
		if advice.Edits == nil {
			description += "\n    Fix: " + advice.Alternative
		} else if group := strings.Join(advice.Edits, "\n"); !slices.Contains(printedGroups, group) {
			printedGroups = append(printedGroups, group)
		} else if advice.Kind == stack.MissingLine {
			continue // one service stands for all that share the file
		}
		if !slices.Contains(descriptions, description) {
			descriptions = append(descriptions, description)
		}
	}
	if descriptions == nil && system.FindLines(stack.ModuleName) == nil {
		return nil, errors.New("found no PAM service that checks a password in " + stack.ListDirectories(root)[0])
	}
	return append(descriptions, printedGroups...), nil
}

func pathExists(root, path string) bool {
	_, err := os.Stat(filepath.Join(root, path))
	return err == nil
}

// formatDiff is a unified diff, or empty if the texts are the same.
func formatDiff(fromPath string, from []byte, toPath string, to []byte) string {
	text := diff.Diff(fromPath, from, toPath, to)
	return string(text[slices.Index(text, '\n')+1:]) // its first line is a command
}
