package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

func printCodes(c *cobra.Command, name string, codes []string) error {
	c.PrintErrf("Recovery codes for %s. Keep them away from this machine; they are not shown again.\n", quoteName(name))
	c.PrintErr("Each works once: type it straight after the password, in the same field.\n\n")
	if _, err := fmt.Fprintln(c.OutOrStdout(), strings.Join(codes, "\n")); err != nil {
		return fmt.Errorf("print the codes: %w", err)
	}
	return nil
}

// newLineReader reads answers from standard input. A command needs one for all of
// its questions, since it buffers.
func newLineReader(c *cobra.Command) *bufio.Scanner {
	const maxLineSize = 256
	input := bufio.NewScanner(c.InOrStdin())
	input.Buffer(nil, maxLineSize)
	return input
}

// promptForCode reads codes from input until use accepts one, at most maxAttempts times.
func promptForCode(c *cobra.Command, input *bufio.Scanner, codeKind string, use func(code string) error) error {
	const maxAttempts = 3
	err := fmt.Errorf("no %s was given", codeKind)
	for try := 1; try <= maxAttempts && input.Scan(); try++ {
		err = use(strings.TrimSpace(input.Text()))
		if !errors.Is(err, api.ErrWrongCode) {
			return err
		}
		if try < maxAttempts {
			c.PrintErr("That is not a valid code. Try again: ")
		}
	}
	c.PrintErrln()
	return err
}

// runWithAuthorization calls use without a second factor, which suffices for root, and
// then prompts for one.
func runWithAuthorization(c *cobra.Command, input *bufio.Scanner, use func(code string) error) error {
	err := use("")
	if !errors.Is(err, api.ErrWrongCode) {
		return err
	}
	c.PrintErr("This takes a second factor. Type an authenticator code or a recovery code: ")
	return promptForCode(c, input, "second factor", use)
}

func newCodesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "codes [USER]",
		Short:   "Replace an enforced account's recovery codes",
		Long:    "Codes prints ten new recovery codes, and the old ones stop working.\nRoot needs nothing for that; the owner needs a second factor.",
		Example: "  keytempo codes\n  (umask 077; sudo keytempo codes alice >codes)",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			var codes []string
			if err := runWithAuthorization(c, newLineReader(c), func(code string) (err error) {
				codes, err = api.Client{}.PrepareCodes(name, code)
				return err
			}); err != nil {
				return fmt.Errorf("cannot make codes for %s: %w", quoteName(name), err)
			}
			if err = printCodes(c, name, codes); err == nil {
				err = api.Client{}.ActivateCodes(name, codes[0])
			}
			if err != nil {
				return fmt.Errorf("the old codes of %s stay in force: %w", quoteName(name), err)
			}
			return nil
		},
	}
}

func newPauseCommand() *cobra.Command {
	var days uint32
	command := &cobra.Command{
		Use:   "pause [USER]",
		Short: "Let the password alone log in for some days",
		Long: `Pause is for a bandaged hand. The password alone logs in, the profile learns
nothing but clear matches, and enforcement resumes by itself.
Root needs nothing for that; the owner needs a second factor.`,
		Example: "  keytempo pause --days 14\n  keytempo pause --days 0    # resume now",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			if err := runWithAuthorization(c, newLineReader(c), func(code string) error { return api.Client{}.Pause(name, days, code) }); err != nil {
				return fmt.Errorf("cannot pause %s: %w", quoteName(name), err)
			}
			if days == 0 {
				c.PrintErrf("%s is enforced again.\n", quoteName(name))
			} else {
				c.PrintErrf("%s is paused. To resume sooner: keytempo pause --days 0 %[1]s\n", quoteName(name))
			}
			return nil
		},
	}
	command.Flags().Uint32Var(&days, "days", 7, fmt.Sprintf("how many `days`, up to %d; 0 ends a pause", policy.MaxPauseDays))
	return command
}
