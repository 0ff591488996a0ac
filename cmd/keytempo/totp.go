package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"keytempo/cmd/internal/cli"
	"keytempo/daemon/api"
)

func newTOTPCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "totp",
		Short: "Add or remove an authenticator app",
		Long: `An authenticator app's six digits (TOTP, RFC 6238) are a second factor. Type them
straight after the password, in the same field, wherever a recovery code works.

Adding or removing one takes root or a second factor. For an account that is not
enforced, a matching login at this seat in the last ten minutes is enough.`,
		Example: "  keytempo totp add",
		Args:    cobra.NoArgs,
		RunE:    func(c *cobra.Command, _ []string) error { return c.Help() },
	}
	command.AddCommand(newTOTPAddCommand(), newTOTPRemoveCommand())
	registerUserCompletion(command)
	return command
}

func newTOTPAddCommand() *cobra.Command {
	var secretPath string
	command := &cobra.Command{
		Use:   "add [USER]",
		Short: "Add an authenticator app, in place of any other",
		Long: `Add shows a new secret as a QR code and as text, and asks for one code back.
With --secret-file, root imports a base32 secret and nothing is asked.`,
		Example: "  keytempo totp add\n  sudo keytempo totp add alice --secret-file secret",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			if c.Flags().Changed("secret-file") {
				err = importTOTP(name, secretPath)
			} else {
				err = addTOTP(c, newLineReader(c), name)
			}
			if err != nil {
				return fmt.Errorf("cannot add an authenticator for %s: %w", quoteName(name), err)
			}
			c.PrintErrf("%s has an authenticator.\n", quoteName(name))
			return nil
		},
	}
	command.Flags().StringVar(&secretPath, "secret-file", "", "import the base32 secret in `FILE`")
	return command
}

func newTOTPRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove [USER]",
		Short:   "Remove the authenticator app",
		Long:    "Remove erases the account's TOTP secret. Its recovery codes go on working.",
		Example: "  keytempo totp remove",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			if err := runWithAuthorization(c, newLineReader(c), func(factor string) error { return api.Client{}.RemoveTOTP(name, factor) }); err != nil {
				return fmt.Errorf("cannot remove the authenticator of %s: %w", quoteName(name), err)
			}
			c.PrintErrf("%s has no authenticator.\n", quoteName(name))
			return nil
		},
	}
}

func importTOTP(name, path string) error {
	const maxFileSize = 1 << 10
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Editors on Windows begin a UTF-8 file with a byte order mark.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.UTF8BOM.NewDecoder()), maxFileSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileSize || strings.ContainsRune(string(text), 0) {
		return fmt.Errorf("%s is not a base32 secret in UTF-8, of at most %d bytes", quoteName(path), maxFileSize)
	}
	return api.Client{}.ImportTOTP(name, string(text))
}

// addTOTP writes to standard error, since enforce keeps standard output for recovery codes.
func addTOTP(c *cobra.Command, input *bufio.Scanner, name string) error {
	var setup api.TOTPSetup
	if err := runWithAuthorization(c, input, func(factor string) (err error) {
		setup, err = api.Client{}.PrepareTOTP(name, factor)
		return err
	}); err != nil {
		return err
	}
	c.PrintErrf("%sScan this, or enter the secret: %s\nType the six digits that the app shows: ",
		formatQRCode(setup.QRModules, cli.SupportsEscapeCodes(unix.Stderr)), setup.Secret)
	return promptForCode(c, input, "code", func(code string) error { return api.Client{}.ActivateTOTP(name, code) })
}

// formatQRCode draws two rows of modules on each line, with the light ones in the foreground colour.
// If setColours is true, it is white on black whatever the terminal's theme.
func formatQRCode(modules [][]bool, setColours bool) string {
	const margin = 2 // scanners need a light border, and a console has only 25 lines
	size := len(modules)
	isLight := func(x, y int) bool { return x < 0 || y < 0 || x >= size || y >= size || !modules[y][x] }
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var text strings.Builder
	for y := -margin; y < size+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < size+margin; x++ {
			line.WriteString(blocks[[2]bool{isLight(x, y), isLight(x, y+1)}])
		}
		if setColours {
			fmt.Fprintf(&text, "\x1b[97;40m%s\x1b[0m\n", line.String())
		} else {
			fmt.Fprintln(&text, line.String())
		}
	}
	return text.String()
}
