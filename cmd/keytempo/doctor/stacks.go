package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"keytempo/cmd/keytempo/setup"
	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
	"keytempo/daemon/store"
)

func (c *checker) checkStacks() string {
	system := stack.LoadRoot(c.Root)
	if err := system.CheckLineEndings(); err != nil {
		c.addFinding(Problem, err.Error(), "save the file with Unix line endings")
		return "" // the other findings would have the line added again
	}
	if system.FindLines(stack.ModuleName) == nil {
		c.reportAbsentLine()
		return ""
	}
	analysis := system.Analyze(c.settings.Exempts)
	for _, advice := range analysis.PlanFixes() {
		level := Warning
		if advice.Kind.IsProblem() {
			level = Problem
		}
		c.addFinding(level, advice.String(), cmp.Or(strings.Join(advice.Edits, "\n"), advice.Alternative))
	}
	if services := analysis.ListServicesWith(stack.MissingLine); len(services) > 0 {
		if loss := c.describeLostEnforcement(); loss != "" {
			c.addFinding(Problem, "some services lack keytempo's line"+loss, "keytempo setup")
		}
	}
	for _, service := range setup.ListUnconfiguredLockers(system, c.settings) {
		c.addFinding(Warning, service+" collects the password before it calls PAM, so an enforced account needs a second factor there",
			fmt.Sprintf("keytempo setup --lockers, which adds %q to look_back_services in %s", service, c.joinRoot(config.DefaultPath)))
	}
	return fmt.Sprintf("the line guards %d services, and no other takes a password unless exempt", len(analysis.ListGuardedServices()))
}

// reportAbsentLine adds the edits that setup would print, if no tool manages the stacks.
func (c *checker) reportAbsentLine() {
	fix := "keytempo setup"
	if !setup.IsManaged(c.Root) {
		edits, err := setup.ListManualEdits(c.Root, false)
		if fix += ", which prints:\n" + strings.Join(edits, "\n"); err != nil {
			fix = "none: " + err.Error()
		}
	}
	c.addFinding(Problem, "no PAM service has keytempo's line"+c.describeLostEnforcement(), fix)
}

// describeLostEnforcement continues a sentence about a missing line. It returns
// "" if no account has an enforcement marker.
func (c *checker) describeLostEnforcement() string {
	const maxNames = 5
	markers, _ := os.ReadDir(stack.ResolvePath(c.Root, c.joinRoot(filepath.Join(store.DefaultDir, "enforced")))) // absent before the daemon's first start
	var names []string
	for _, marker := range markers {
		if _, name, isMarker := strings.Cut(marker.Name(), "-"); isMarker {
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > maxNames {
		names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	cause := "another tool may have dropped the line"
	if profileID := setup.FindReplacingProfile(c.Root); profileID != "" {
		cause = fmt.Sprintf("selecting the authselect profile %q dropped the line", profileID)
	}
	return fmt.Sprintf(", so the password alone logs in to enforced accounts (%s); %s", strings.Join(names, ", "), cause)
}
