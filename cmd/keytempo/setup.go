package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"keytempo/cmd/internal/cli"
	"keytempo/cmd/keytempo/setup"
	"keytempo/daemon/api"
)

type setupOptions struct {
	root                      string
	undo, yes, dryRun         bool
	lockers, remappers, sound bool
}

func newSetupCommand() *cobra.Command {
	var o setupOptions
	command := &cobra.Command{
		Use:   "setup",
		Short: "Put keytempo's line in the PAM stack, or take it out",
		Long: `Setup shows the change and asks before it makes it, through pam-auth-update or
an authselect profile. For a stack that is kept by hand, it changes nothing and
prints where the line goes. Then it offers the settings that installed screen
lockers and remappers need, and the microphone.

Nobody is refused afterwards: accounts only learn, until "keytempo enforce".`,
		Example: `  sudo keytempo setup
  sudo keytempo setup --yes      # asks nothing, and leaves the settings as they are
  sudo keytempo setup --undo`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if o.root, err = filepath.Abs(o.root); err != nil {
				return err
			}
			if o.root == "/" && os.Geteuid() != 0 && !o.dryRun {
				return fmt.Errorf("%w; run this as root", api.ErrDenied)
			}
			return o.runSetup(c)
		},
	}
	command.Flags().BoolVar(&o.undo, "undo", false, "take the line out; profiles are kept")
	command.Flags().BoolVarP(&o.yes, "yes", "y", false, "ask nothing")
	command.Flags().BoolVar(&o.lockers, "lockers", false, "also list the installed lockers in look_back_services")
	command.Flags().BoolVar(&o.remappers, "remappers", false, "also trust a running remapper's keyboard")
	command.Flags().BoolVar(&o.sound, "sound", false, "also turn the microphone on")
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show the change")
	command.Flags().StringVar(&o.root, "root", "/", "work on the system under this `directory`")
	return command
}

func (o setupOptions) runSetup(c *cobra.Command) error {
	answers := bufio.NewScanner(c.InOrStdin())
	plan, err := setup.PlanChange(o.root, o.undo)
	if err != nil {
		return err
	}
	printPlan(c, plan)
	if plan.Apply != nil {
		if o.dryRun {
			return nil
		}
		if !o.yes && !confirm(c, answers, "Make this change?") {
			return errors.New("nothing was changed")
		}
		if err := plan.Apply(); err != nil {
			return err
		}
	}
	edits, err := setup.ListManualEdits(o.root, o.undo)
	if err != nil {
		return err
	}
	if edits != nil {
		c.Println("Edit by hand, and keep a root shell open while you try the result:\n\n" + cli.SanitizeText(strings.Join(edits, "\n")))
	}
	if !o.undo {
		if err := o.offerSettings(c, answers); err != nil {
			return err
		}
	}
	switch {
	case edits != nil:
		return fmt.Errorf(`%w: edit the files above, then run "keytempo doctor"`, errNeedsAttention)
	case o.undo:
		c.Println("The line is in no stack: the password alone logs in, for every account.")
	default:
		c.Println("The line is in place. Accounts learn from ordinary logins, and nobody is refused.")
		c.Println(`Next: "sudo keytempo doctor" checks this machine, and "sudo keytempo enroll" learns your rhythm now.`)
	}
	return nil
}

// A settingOffer is a setting that costs some privacy or security, so --yes does not imply it.
type settingOffer struct {
	requested  bool // by its own flag
	planChange func(root string) (setup.Plan, error)
	question   string
}

func (o setupOptions) offerSettings(c *cobra.Command, answers *bufio.Scanner) error {
	for _, offer := range []settingOffer{
		{o.lockers, setup.PlanLockers, "An installed screen locker takes the password before it calls PAM. To judge it, keytempo must keep\n" +
			"the keyboards open all the time, with the last minute of keys in its memory. Allow that?"},
		{o.remappers, setup.PlanRemappers, "A remapper, such as keyd, has made a software keyboard. If keytempo trusts such keyboards, anyone\n" +
			"who can write to /dev/uinput can forge typing. Trust them?"},
		{o.sound, setup.PlanSound, "keytempo can also judge how loudly keys are struck. It then listens while a password\n" +
			"prompt is up, and keeps only a level for each key. Use the microphone?"},
	} {
		if err := o.offerSetting(c, answers, offer); err != nil {
			return err
		}
	}
	return nil
}

func (o setupOptions) offerSetting(c *cobra.Command, answers *bufio.Scanner, offer settingOffer) error {
	if !offer.requested && (o.yes || o.dryRun) {
		return nil
	}
	plan, err := offer.planChange(o.root)
	if err != nil || plan.Apply == nil {
		return err
	}
	if !offer.requested && !confirm(c, answers, offer.question) {
		return nil
	}
	if printPlan(c, plan); o.dryRun {
		return nil
	}
	return plan.Apply()
}

func printPlan(c *cobra.Command, plan setup.Plan) {
	if plan.Summary != "" {
		c.Println(cli.SanitizeText(plan.Summary) + "\n")
	}
	if plan.Diff == "" {
		return
	}
	for line := range strings.SplitSeq(cli.SanitizeText(plan.Diff), "\n") {
		switch {
		case strings.HasPrefix(line, "+"):
			line = green.colourise(line)
		case strings.HasPrefix(line, "-"):
			line = red.colourise(line)
		}
		c.Println(line)
	}
}
