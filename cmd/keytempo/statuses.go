package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"keytempo/cmd/internal/cli"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

func printStatuses(output io.Writer, asJSON bool) error {
	statuses, err := api.Client{}.Statuses()
	if err != nil {
		return fmt.Errorf("list the accounts: %w", err)
	}
	if asJSON {
		return json.NewEncoder(output).Encode(statuses)
	}
	buffered := bufio.NewWriter(output) // tabwriter makes one write per cell
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "USER\tUID\tSTATE\tLEARNED\tMATCHED\tCODES\tNEXT")
	for _, s := range statuses {
		learned, codes := fmt.Sprint(s.Samples), "-"
		if !s.Settled && !s.Changing && s.LoadError == "" {
			learned = fmt.Sprintf("%d of %d", s.Samples, s.Samples+s.ToSettle)
		}
		state := string(s.State)
		if s.Stale != "" {
			state = "stale"
		}
		if s.State == policy.Enforcing {
			codes = fmt.Sprint(s.CodesLeft)
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\n",
			quoteName(s.User), s.UID, state, learned, cmp.Or(formatMatchesByService(s), "-"), codes, formatShortNextStep(s))
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

func formatMatchesByService(s api.AccountStatus) string {
	var parts []string
	for _, t := range s.Services {
		parts = append(parts, fmt.Sprintf("%s %d/%d", quoteName(t.Service), t.Matches, t.Matches+t.Misses))
	}
	return strings.Join(parts, ", ")
}

func formatShortNextStep(s api.AccountStatus) string {
	if s.LoadError != "" {
		return cli.SanitizeText(s.LoadError)
	}
	if s.Stale != "" {
		return cli.SanitizeText(s.Stale)
	}
	short, _ := suggestNextStep(s)
	return cmp.Or(short, "-")
}
