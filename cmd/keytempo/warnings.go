package main

import (
	"slices"
	"strings"

	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// listEnforceWarnings returns the lockout and bypass risks of enforcing the account name.
func listEnforceWarnings(name string, pamDirs []string, configPath string) (warnings []string) {
	if services, _ := (api.Client{}).Unjudged(name); len(services) > 0 {
		warnings = append(warnings, "in the last month these were tried without keystrokes, and would then need a second factor "+
			"unless listed in exempt_services: "+quoteNames(services))
	}
	analysis := stack.LoadDirectories(pamDirs...).Analyze(func(string) bool { return false })
	if services := analysis.ListServicesWith(stack.MissingLine, stack.Bypass, stack.WrongControl, stack.TooLarge); len(services) > 0 {
		warnings = append(warnings, "these take the password without pam_keytempo.so before it, so it alone still works there: "+quoteNames(services))
	}
	settings, _ := config.Load(configPath) // an invalid file exempts nothing, as in the daemon
	services := analysis.ListServicesWith(stack.EarlyPrompt, stack.TokenConflict, stack.Duplicate, stack.Lockout)
	if services = slices.DeleteFunc(services, settings.Exempts); len(services) > 0 {
		warnings = append(warnings, `the PAM stacks of these can refuse the right password and rhythm; see "keytempo doctor": `+quoteNames(services))
	}
	if !hasOtherRootAccess(name) {
		warnings = append(warnings, "root has no password, and no other account that is not enforced is in sudo, wheel or admin; "+
			"without a recovery code, the way back in would be a rescue system")
	}
	return warnings
}

func hasOtherRootAccess(name string) bool {
	for _, entry := range slices.Concat(getent("passwd", "root"), getent("shadow", "root")) {
		if len(entry) > 1 && strings.HasPrefix(entry[1], "$") {
			return true
		}
	}
	return slices.ContainsFunc(listGroupMembers("sudo", "wheel", "admin"), func(member string) bool {
		status, err := api.Client{}.Status(member)
		return err == nil && member != name && status.UID != 0 && status.State != policy.Enforcing
	})
}
