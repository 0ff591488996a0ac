// Keytempo shows and changes what keytempod does for each account.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"keytempo/cmd/internal/cli"
	"keytempo/daemon/api"
)

// errNeedsAttention means that the command succeeded and found a problem for the admin
// to fix.
var errNeedsAttention = errors.New("this machine needs attention")

// buildOnlyCommands is empty in the installed program. See manual.go.
var buildOnlyCommands []*cobra.Command

func main() { os.Exit(cli.Execute(newRootCommand(), mapErrorToExitStatus)) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "keytempo",
		Short: "Check that a password is typed in its owner's rhythm",
		Long: `keytempo checks that a password is typed in its owner's rhythm.

An account learns from ordinary logins, watches once its rhythm has settled,
and refuses other rhythms only after "keytempo enforce".

Exit status: 0 done, 1 failed, 2 wrong usage, 3 keytempod is not answering,
4 permission denied, 5 setup or doctor left something to fix.`,
		Example: `  sudo keytempo setup
  sudo keytempo enroll
  sudo keytempo enforce alice`,
	}
	cobra.EnableCommandSorting = false // listed in the order of first use
	root.AddCommand(newTryCommand(), newSetupCommand(), newDoctorCommand(), newEnrollCommand(), newStatusCommand(), newReportCommand(),
		newEnforceCommand(), newUnenforceCommand(), newTOTPCommand(), newPauseCommand(), newCodesCommand(), newResetCommand(), newForgetCommand(),
		newReplayCommand(), newEvalCommand())
	registerUserCompletion(root)
	root.AddCommand(buildOnlyCommands...)
	return root
}

func mapErrorToExitStatus(err error) int {
	switch {
	case errors.Is(err, api.ErrUnreachable):
		return cli.ExitUnreachable
	case errors.Is(err, api.ErrDenied):
		return cli.ExitDenied
	case errors.Is(err, errNeedsAttention):
		return cli.ExitNeedsAttention
	}
	return cli.MapError(err)
}
