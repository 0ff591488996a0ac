package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"keytempo/cmd/keytempo/report"
	"keytempo/daemon/api"
)

func newReportCommand() *cobra.Command {
	var asJSON bool
	var page string
	command := &cobra.Command{
		Use:   "report [USER]",
		Short: "Show what enforcing would have done",
		Long: `Report counts an account's attempts with the right password since its rhythm
settled, as enforcing would have treated them. The page also has a picture of
the scores over time. Only root may see scores: they would help an impostor.`,
		Example: "  sudo keytempo report alice\n  (umask 077; sudo keytempo report alice --html - >alice.html)",
		Args: func(c *cobra.Command, args []string) error {
			if asJSON && page != "" {
				return errors.New("choose --json or --html")
			}
			return cobra.MaximumNArgs(1)(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error {
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			r, err := fetchReport(name)
			switch {
			case err != nil:
				return fmt.Errorf("report on %s: %w", quoteName(name), err)
			case asJSON:
				return json.NewEncoder(c.OutOrStdout()).Encode(r)
			case page == "-":
				return r.WritePage(c.OutOrStdout())
			case page != "":
				return savePage(r, page)
			}
			return printReport(c.OutOrStdout(), r)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with every score")
	command.Flags().StringVar(&page, "html", "", "write one self-contained page to `FILE`, for root alone; - is standard output")
	return command
}

func fetchReport(name string) (report.Report, error) {
	scores, err := api.Client{}.Scores(name)
	if err != nil {
		return report.Report{}, err
	}
	status, err := api.Client{}.Status(name)
	if err != nil {
		return report.Report{}, err
	}
	unjudged, err := api.Client{}.Unjudged(name)
	return report.New(status, scores, unjudged), err
}

// savePage replaces the file, so that an existing permissive mode is not kept. It
// neither follows nor replaces a symbolic link, which may be /dev/stdout.
func savePage(r report.Report, path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; for standard output, give --html -", quoteName(path))
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("write %s: %w", quoteName(path), err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := r.WritePage(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func printReport(output io.Writer, r report.Report) error {
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s: %s\n%s\n", quoteName(r.User), r.State, strings.ReplaceAll(r.FormatSummary(), ". ", ".\n"))
	if len(r.Services) > 0 {
		fmt.Fprintln(table, "\nSERVICE\tPASSED\tREFUSED\tNO EVIDENCE")
	}
	for _, t := range r.Services {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", quoteName(t.Service), t.Accepted, t.Rejected, t.NoEvidence)
	}
	if len(r.UnscoredServices) > 0 {
		fmt.Fprintf(table, "\nTried without keystrokes in the last month, and so would need a recovery code\nunless listed in exempt_services: %s\n", quoteNames(r.UnscoredServices))
	}
	return table.Flush()
}
