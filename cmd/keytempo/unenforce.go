package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/store"
)

func newUnenforceCommand() *cobra.Command {
	var stateDir string
	command := &cobra.Command{
		Use:     "unenforce USER",
		Short:   "Let the password alone log in again",
		Long:    "Unenforce turns enforcement off and keeps the profile.\nIt works whatever state the daemon, the bus and the user database are in.",
		Example: "  sudo keytempo unenforce alice",
		Args:    requireOneUser,
		RunE: func(c *cobra.Command, args []string) error {
			name := args[0]
			err := api.Client{}.Unenforce(name)
			if err != nil && !errors.Is(err, api.ErrDenied) {
				err = removeMarkers(store.New(stateDir), name, err)
			} else if c.Flags().Changed("state") {
				err = removeMarkers(store.New(stateDir), name, api.ErrUnreachable)
			}
			if err != nil {
				return fmt.Errorf("cannot unenforce %s: %w", quoteName(name), err)
			}
			c.PrintErrf("%s is not enforced: the password alone logs in.\n", quoteName(name))
			return nil
		},
	}
	command.Flags().StringVar(&stateDir, "state", store.DefaultDir, "state `directory`, in which the marker is removed without the daemon")
	return command
}

// removeMarkers does the daemon's work after it failed with daemonErr. If the daemon
// answered and the store cannot be read here, daemonErr is the better explanation.
func removeMarkers(state *store.Store, name string, daemonErr error) error {
	enforced, err := account.FindEnforced(state, name)
	if err != nil && !errors.Is(daemonErr, api.ErrUnreachable) {
		return daemonErr
	}
	for _, id := range enforced {
		err = errors.Join(err, state.RemoveMarker(id))
	}
	return err
}
