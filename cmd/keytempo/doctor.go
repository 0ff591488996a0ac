package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keytempo/cmd/internal/cli"
	"keytempo/cmd/keytempo/doctor"
	"keytempo/daemon/api"
)

func newDoctorCommand() *cobra.Command {
	var asJSON bool
	host := doctor.Host{ListGroupMembers: func(gid uint32) []string { return listGroupMembers(fmt.Sprint(gid)) }}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, and say how to fix what is wrong",
		Long: `Doctor checks the settings, keytempo's line in each PAM service, the daemon, the
bus policy, the keyboards and who can write to them, the sound server and file
permissions. It changes nothing.

It exits with 5 if it finds a problem. A warning may be your own choice, and
does not change the exit status.`,
		Example: "  sudo keytempo doctor\n  sudo keytempo doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if host.Root, err = filepath.Abs(host.Root); err != nil {
				return err
			}
			// Any other error, such as permission denied, shows that the daemon answers.
			if _, err := (api.Client{}).Status("root"); errors.Is(err, api.ErrUnreachable) {
				host.DaemonErr = err
			}
			findings := doctor.RunChecks(host)
			if asJSON {
				err = json.NewEncoder(c.OutOrStdout()).Encode(findings)
			} else {
				printFindings(c, findings)
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }) {
				return errNeedsAttention
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON array of findings")
	command.Flags().StringVar(&host.Root, "root", "/", "check the files under this `directory`")
	return command
}

func printFindings(c *cobra.Command, findings []doctor.Finding) {
	colours := map[doctor.Level]colour{doctor.OK: green, doctor.Warning: yellow, doctor.Problem: red}
	for _, f := range findings {
		c.Printf("%s %-10s %s\n", colours[f.Level].colourise(fmt.Sprintf("%-8s", f.Level)), f.Check, cli.SanitizeText(f.Text))
		if f.Fix != "" {
			c.Printf("%19s fix: %s\n", "", strings.ReplaceAll(cli.SanitizeText(f.Fix), "\n", "\n"+strings.Repeat(" ", len("fix: ")+20)))
		}
	}
}
