package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keytempo/cmd/keytempo/doctor"
	"keytempo/cmd/keytempo/setup"
	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
	"keytempo/daemon/api"
)

func newEnforceCommand() *cobra.Command {
	var confirmOnly bool
	var pamDirs []string
	var configPath string
	command := &cobra.Command{
		Use:   "enforce USER",
		Short: "Refuse an account's password unless its rhythm matches",
		Long: `Enforce offers to set up an authenticator app, prints ten recovery codes, and turns
enforcement on. The account's rhythm must have settled. Root is never enforced.
If SELinux is enforcing, keytempo's policy module must be loaded. An installed
screen locker that needs look_back_services must be listed there, or be exempt.

From then on the password needs a second factor wherever it is not typed in the
owner's rhythm at this machine's keyboard: that includes ssh, sudo -S and pasting.
Enforce warns of what that would break, and of ways round it.

The codes alone go to standard output. If the account has an authenticator,
nothing is asked. Otherwise one of the codes must be typed back; a script can do
that in a second call with --confirm.`,
		Example: `  sudo keytempo enforce alice

  umask 077
  keytempo totp add alice --secret-file secret && keytempo enforce alice >codes

  keytempo enforce alice >codes </dev/null    # exits with 1: not confirmed
  keytempo enforce alice --confirm <codes`,
		Args: requireOneUser,
		RunE: func(c *cobra.Command, args []string) error {
			name := args[0]
			err := checkSELinuxModule()
			if err == nil {
				err = checkLockers(pamDirs, configPath)
			}
			if err == nil {
				err = enforceAccount(c, name, confirmOnly, pamDirs, configPath)
			}
			if err != nil {
				return fmt.Errorf("cannot enforce %s: %w", quoteName(name), err)
			}
			c.PrintErrf("%s is now enforced. To undo: keytempo unenforce %[1]s\n", quoteName(name))
			return nil
		},
	}
	command.Flags().BoolVar(&confirmOnly, "confirm", false, "make no new codes; read one of the latest from standard input")
	command.Flags().StringSliceVar(&pamDirs, "pam-dir", stack.ListDirectories("/"), "`directories` of PAM services to check")
	command.Flags().StringVar(&configPath, "config", config.DefaultPath, "settings `file` to check")
	return command
}

func enforceAccount(c *cobra.Command, name string, confirmOnly bool, pamDirs []string, configPath string) error {
	input, enforce := newLineReader(c), func(code string) error { return api.Client{}.Enforce(name, code) }
	if confirmOnly {
		return promptForCode(c, input, "recovery code", enforce)
	}
	codes, err := api.Client{}.IssueCodes(name)
	if err != nil {
		return err
	}
	hasTOTP, err := offerTOTP(c, input, name)
	if err == nil {
		err = printCodes(c, name, codes)
	}
	if err != nil {
		return err
	}
	for _, warning := range listEnforceWarnings(name, pamDirs, configPath) {
		c.PrintErrf("\nWarning: %s.\n", warning)
	}
	if hasTOTP {
		return enforce(codes[0])
	}
	c.PrintErr("\nType one of the codes to confirm (it is not spent): ")
	return promptForCode(c, input, "recovery code", enforce)
}

// offerTOTP asks only on a terminal, and reports whether the account has an authenticator afterwards.
func offerTOTP(c *cobra.Command, input *bufio.Scanner, name string) (hasTOTP bool, err error) {
	status, err := api.Client{}.Status(name)
	if err != nil || status.TOTP {
		return status.TOTP, err
	}
	const benefit = "An authenticator app is a second factor that never runs out, and also serves ssh."
	if !isInputTerminal() {
		c.PrintErrf("%s To add one: keytempo totp add %s\n\n", benefit, quoteName(name))
		return false, nil
	}
	if !confirm(c, input, benefit+"\nSet one up now?") {
		return false, nil
	}
	return true, addTOTP(c, input, name)
}

func checkLockers(pamDirs []string, configPath string) error {
	settings, _ := config.Load(configPath) // an invalid file lists nothing, as in the daemon
	if lockers := setup.ListUnconfiguredLockers(stack.LoadDirectories(pamDirs...), settings); len(lockers) > 0 {
		return fmt.Errorf(`every unlock would take a second factor at %s; run "keytempo setup --lockers", or add the service to exempt_services`, quoteNames(lockers))
	}
	return nil
}

// checkSELinuxModule applies only to the system's own daemon, not to one on a
// private bus, as in the demo.
func checkSELinuxModule() error {
	if os.Getenv("DBUS_SYSTEM_BUS_ADDRESS") != "" {
		return nil
	}
	return doctor.CheckSELinuxModule("/")
}
