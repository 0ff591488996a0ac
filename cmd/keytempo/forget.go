package main

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keytempo/daemon/api"
)

func newForgetCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "forget USER",
		Short: "Erase all that is held about a person",
		Long: `Forget erases the profile, recovery codes, verdicts and scores under a name, and
ends its enforcement. It also works after the user has been deleted.

The journal keeps its entries, which hold no rhythm or score. An account that
logs in again is learned again.`,
		Example: "  sudo keytempo forget alice\n  sudo keytempo forget alice --yes",
		Args:    requireOneUser,
		RunE: func(c *cobra.Command, args []string) error {
			name := quoteName(args[0])
			if !yes && !confirm(c, bufio.NewScanner(c.InOrStdin()), "Erase all that is held about "+name+", and end any enforcement?") {
				return errors.New("nothing was erased")
			}
			erased, err := api.Client{}.Forget(args[0])
			switch {
			case err != nil:
				return fmt.Errorf("cannot forget %s: %w", name, err)
			case erased == 0:
				c.PrintErrf("Nothing is held about %s.\n", name)
			default:
				c.PrintErrf("%s is forgotten.\n", name)
			}
			return nil
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "ask nothing")
	return command
}

func newResetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reset USER",
		Short:   "Erase an account's profile, so that it learns afresh",
		Long:    "Reset erases the profile, the recovery codes, the verdicts and the scores.\nAn enforced account must be unenforced first.",
		Example: "  sudo keytempo reset alice",
		Args:    requireOneUser,
		RunE: func(c *cobra.Command, args []string) error {
			if err := (api.Client{}).Reset(args[0]); err != nil {
				return fmt.Errorf("cannot reset %s: %w", quoteName(args[0]), err)
			}
			c.PrintErrf("%s is learning afresh.\n", quoteName(args[0]))
			return nil
		},
	}
}
