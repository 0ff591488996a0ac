// Package cli holds what keytempo and keytempo-eval share: exit statuses, error
// output, and terminal detection.
package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	ExitFailure        = 1
	ExitUsage          = 2
	ExitUnreachable    = 3
	ExitDenied         = 4
	ExitNeedsAttention = 5
	ExitInterrupted    = 130
)

// Execute runs root, prints any error, and returns the exit status. An error from
// parsing the command line gives ExitUsage; mapError decides for any other.
func Execute(root *cobra.Command, mapError func(error) int) int {
	started := false
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.SetOut(os.Stdout)

	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "keytempo:", SanitizeText(err.Error()))
	if !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return ExitUsage
	}
	return mapError(err)
}

// MapError returns ExitDenied for a file permission error, and otherwise ExitFailure.
func MapError(err error) int {
	if errors.Is(err, fs.ErrPermission) {
		return ExitDenied
	}
	return ExitFailure
}
