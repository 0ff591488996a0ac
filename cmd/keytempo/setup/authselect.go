package setup

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"keytempo/cmd/keytempo/stack"
)

const authselectConf = "etc/authselect/authselect.conf"

// A selection is authselect's current profile and features.
type selection struct {
	profileID string
	features  []string
}

func readSelection(root string) (selection, error) {
	text, err := os.ReadFile(filepath.Join(root, authselectConf))
	if err != nil {
		return selection{}, err
	}
	words := listWords(string(text))
	if words == nil {
		return selection{}, errors.New("authselect has no profile selected")
	}
	return selection{words[0], words[1:]}, nil
}

// FindReplacingProfile returns the authselect profile that was selected in place
// of the one that setup made, or "".
func FindReplacingProfile(root string) string {
	current, err := readSelection(root)
	if err != nil || current.profileID == customProfileID || !pathExists(newCustomProfile(root).directory, baseIDFile) {
		return ""
	}
	return current.profileID
}

// planAuthselect plans the change. isPresent says whether system-auth has the line.
func planAuthselect(root string, system *stack.System, isPresent, undo bool) (plan Plan, err error) {
	current, err := readSelection(root)
	if err != nil {
		return Plan{}, err
	}
	profile := newCustomProfile(root)
	if current.profileID == customProfileID {
		if profile.baseID, err = profile.readBaseID(); err != nil {
			return Plan{}, err
		}
	} else {
		profile.baseID = current.profileID
	}
	switch {
	case current.profileID != customProfileID && isPresent != undo:
		return Plan{}, nil
	case current.profileID != customProfileID && undo:
		return Plan{Summary: "The authselect profile " + current.profileID + " is not the one that setup makes."}, nil
	case undo:
		plan = planBaseSelection(profile, current)
	default:
		if plan, err = planCustomSelection(profile, current, system, isPresent); err != nil || plan.Apply == nil {
			return plan, err
		}
	}
	if err := checkAuthselect(root, current); err != nil {
		return Plan{Summary: fmt.Sprintf("authselect is not run, because it would overwrite files that were edited by hand:\n%v\n"+
			`To go through authselect, move those edits into a profile, or discard them with "authselect apply-changes --backup=edits".`, err)}, nil
	}
	apply := plan.Apply
	plan.Apply = func() error { // the files may have changed while setup waited for an answer
		if err := checkAuthselect(root, current); err != nil {
			return err
		}
		return apply()
	}
	return plan, nil
}

func planBaseSelection(profile customProfile, current selection) Plan {
	command := newSelectCommand(profile.baseID, current.features)
	removal, remove := profile.planRemoval()
	return Plan{Summary: strings.Join(command.Args, " ") + " will take the line out, after a backup. " + removal, Apply: func() error {
		if err := runAuthselect(profile.root, command); err != nil {
			return err
		}
		return remove()
	}}
}

// planCustomSelection guards the current profile's templates. If that is the
// custom profile already, it keeps the edits that were made to it.
func planCustomSelection(profile customProfile, current selection, system *stack.System, isPresent bool) (Plan, error) {
	directory, templates, err := readProfile(profile.root, current.profileID)
	if err != nil {
		return Plan{}, err
	}
	command := newSelectCommand(customProfileID, current.features)
	plan := Plan{Summary: strings.Join(command.Args, " ") + " will take a backup, and select a copy of the profile " + profile.baseID + " with this change:"}
	guarded, edited := map[string]string{}, system
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if !strings.HasSuffix(name, "-auth") {
			continue
		}
		path := filepath.Join(profile.root, directory, name)
		text, err := guardTemplate(templates[name], current.features)
		if err != nil {
			return Plan{Summary: fmt.Sprintf("authselect is not run. %s: %v.", path, err)}, nil
		}
		if text != templates[name] {
			guarded[name] = text
			plan.Diff += formatDiff(path, []byte(templates[name]), filepath.Join(profile.directory, name), []byte(text))
			system = system.WithFile(name, renderTemplate(templates[name], current.features))
			edited = edited.WithFile(name, renderTemplate(text, current.features))
		}
	}
	if len(guarded) == 0 && (isPresent || current.profileID != customProfileID) {
		return Plan{}, nil
	}
	if regression, found := stack.FindRegression(system, edited); found {
		return Plan{Summary: fmt.Sprintf("authselect is not run, because its result would break the service %q:\n%s.", regression.Service, regression)}, nil
	}
	removeStale := func() error { return nil }
	if current.profileID != customProfileID && pathExists(profile.directory, "") {
		if !pathExists(profile.directory, baseIDFile) {
			return Plan{}, fmt.Errorf("setup did not make %s, and would replace it; select it yourself, or move it away", profile.directory)
		}
		var removal string
		removal, removeStale = profile.planRemoval()
		plan.Summary = "The unused profile " + removal + "\n" + plan.Summary
	}
	plan.Apply = func() error {
		if err := removeStale(); err != nil {
			return err
		}
		if err := profile.writeFiles(guarded); err != nil {
			return fmt.Errorf("write the profile: %w", err)
		}
		return runAuthselect(profile.root, command)
	}
	return plan, nil
}

// checkAuthselect fails if a generated file was edited or replaced. Since 1.4,
// "authselect select" overwrites such a file without --force, and "authselect
// check" looks at links and modes but not at contents.
func checkAuthselect(root string, current selection) error {
	_, templates, err := readProfile(root, current.profileID)
	if err != nil {
		return err
	}
	if pathExists(root, "etc/authselect/user-nsswitch.conf") {
		delete(templates, "nsswitch.conf") // older versions merge that file in, and compare contents themselves
	}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		path := filepath.Join(root, "etc/authselect", name)
		generated, err := os.ReadFile(path) // not every file of a profile is a template
		if err == nil && !slices.Equal(listWords(string(generated)), listWords(renderTemplate(templates[name], current.features))) {
			return fmt.Errorf("%s differs from what the profile %s generates", path, current.profileID)
		}
	}
	if root != "/" {
		return nil // runAuthselect prints this check with its command
	}
	return runCommand(exec.Command("authselect", "check"))
}

// listWords returns the words of text, without comments.
func listWords(text string) (words []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words = append(words, strings.Fields(line)...)
	}
	return words
}

// newSelectCommand has -b, which copies the generated files to authselect's backup directory first.
func newSelectCommand(profileID string, features []string) *exec.Cmd {
	return exec.Command("authselect", slices.Concat([]string{"select", profileID}, features, []string{"-b"})...) //nolint:gosec // from root's own file
}

func runAuthselect(root string, command *exec.Cmd) error {
	if root != "/" {
		return fmt.Errorf("authselect cannot work on another root; inside %s, run: authselect check && %s", root, strings.Join(command.Args, " "))
	}
	return runCommand(command)
}
