package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"keytempo/cmd/internal/cli"
	"keytempo/cmd/keytempo/login"
	"keytempo/cmd/keytempo/stack"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

const (
	// maxRejections consecutive failures are one below pam_faillock's default limit.
	maxRejections = 2
	// After maxUnlearned consecutive samples that are not learned, more will not help.
	maxUnlearned = 3
)

func newEnrollCommand() *cobra.Command {
	l := login.Login{Input: os.Stdin}
	command := &cobra.Command{
		Use:   "enroll [USER]",
		Short: "Type a password until its rhythm has settled",
		Long: `Enroll is a shortcut: ordinary logins teach the same. It asks for the password
until the rhythm has settled, which takes 20 typings or more. Ctrl-D stops, and
keeps what was learned.

Run it at this machine's own keyboard. It takes sudo, since only a login that root
vouches for may form a profile. The account is by default the one that ran sudo.

After a password change, an enforced user needs no sudo: a login with a second
factor opens ten minutes in which enroll teaches the new password in that session.
Otherwise an enforced account is judged and refused here as anywhere else.`,
		Example: "  sudo keytempo enroll\n  sudo keytempo enroll alice\n  keytempo enroll    # after a second factor",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) (err error) {
			if l.User, err = resolveUser(args); err != nil {
				return err
			}
			if err := enroll(c, l); err != nil {
				return fmt.Errorf("cannot enroll %s: %w", quoteName(l.User), err)
			}
			return nil
		},
	}
	command.Flags().StringVar(&l.Service, "service", "login", "the PAM `service` to authenticate through")
	command.Flags().StringVar(&l.Dir, "pam-dir", "", "take the service from this `directory`")
	return command
}

func enroll(c *cobra.Command, l login.Login) error {
	// This fails before the first prompt if the caller may not enrol.
	if err := (api.Client{}).PrepareEnrolment(l.User); err != nil {
		return err
	}
	dirs := stack.ListDirectories("/")
	if l.Dir != "" {
		dirs = []string{l.Dir}
	}
	if !stack.LoadDirectories(dirs...).HasModule(l.Service) {
		return fmt.Errorf(`the PAM service %s lacks keytempo's line; run "keytempo setup"`, quoteName(l.Service))
	}
	status, err := api.Client{}.Status(l.User)
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("disable core dumps: %w", err)
	}
	restore, err := disableEcho()
	if err != nil {
		return fmt.Errorf("hide the password: %w", err)
	}
	defer restore()

	l.ShowMessage = func(text string, isPrompt bool) {
		if c.Print(cli.SanitizeText(text)); !isPrompt {
			c.Println()
		}
	}
	c.Printf("Type the password of %s as you usually do, once at each prompt. Ctrl-D stops.\n", quoteName(l.User))
	if status, err = promptUntilSettled(c, l, status); err != nil {
		return err
	}
	c.Print("\n" + formatStatus(status))
	return nil
}

// promptUntilSettled prompts at least once, since a settled profile may be for an old
// password.
func promptUntilSettled(c *cobra.Command, l login.Login, status api.AccountStatus) (api.AccountStatus, error) {
	for rejections, unlearned, changing := 0, 0, 0; ; {
		err := api.Client{}.PrepareEnrolment(l.User)
		if err == nil {
			err = l.Authenticate()
		}
		switch {
		case errors.Is(err, io.EOF):
			c.Println()
			return status, errors.New("stopped before the rhythm settled; what was learned is kept")
		case errors.Is(err, login.ErrRejected):
			c.Println(red.colourise(err.Error()))
			if rejections++; rejections == maxRejections {
				return status, errors.New("refused twice in a row; stopping before the account is locked")
			}
			continue
		case err != nil:
			return status, err
		}
		before := status
		if status, err = (api.Client{}).Status(l.User); err != nil {
			return status, err
		}
		rejections = 0
		if changing++; !status.Changing {
			changing = 0
		}
		switch {
		case changing == policy.LoginsToReplace: // a new password would have replaced the profile by now
			return status, errors.New(`the password is typed with other keys than the profile's; if the layout has changed, run "keytempo reset"`)
		case status.Settled && !status.Changing:
			c.Println(green.colourise(formatProgress(status)))
			return status, nil
		case status.Samples != before.Samples || status.ToSettle != before.ToSettle:
			unlearned = 0
			c.Println(formatProgress(status))
		default:
			c.Println(yellow.colourise("not learned"))
			if unlearned++; unlearned >= maxUnlearned {
				return status, errors.New(`nothing is being learned. Type at this machine's own keyboard; "journalctl -u keytempod" gives the reason`)
			}
		}
	}
}
