package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keytempo/cmd/internal/cli"
	"keytempo/cmd/keytempo/report"
	"keytempo/config"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/model"
)

func newStatusCommand() *cobra.Command {
	var asJSON, all bool
	command := &cobra.Command{
		Use:     "status [USER]",
		Short:   "Show an account's state and what to do next",
		Long:    "Status describes an account: by default yours, also under sudo.\nOnly root may see another's, or all.",
		Example: "  keytempo status\n  sudo keytempo status alice --json\n  sudo keytempo status --all",
		Args: func(c *cobra.Command, args []string) error {
			if all && len(args) > 0 {
				return errors.New("name a user or give --all, not both")
			}
			return cobra.MaximumNArgs(1)(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error {
			if all {
				return printStatuses(c.OutOrStdout(), asJSON)
			}
			name, err := resolveUser(args)
			if err != nil {
				return err
			}
			status, err := api.Client{}.Status(name)
			if err != nil {
				return fmt.Errorf("status of %s: %w", quoteName(name), err)
			}
			if asJSON {
				return json.NewEncoder(c.OutOrStdout()).Encode(status)
			}
			_, err = fmt.Fprint(c.OutOrStdout(), formatStatus(status))
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, or with --all an array")
	command.Flags().BoolVar(&all, "all", false, "list every account of which something is held")
	return command
}

func formatStatus(s api.AccountStatus) string {
	var text strings.Builder
	row := func(label, value string) { fmt.Fprintf(&text, "  %-8s %s\n", label, value) }
	fmt.Fprintf(&text, "%s: %s\n", quoteName(s.User), s.State)

	row("profile", formatProgress(s))
	if scored := s.RecentMatches + s.RecentMisses; scored > 0 {
		row("recent", fmt.Sprintf("%d of the last %d matched: %s", s.RecentMatches, scored, formatMatchesByService(s)))
	}
	if s.ImpostorRate > 0 {
		row("odds", "under enforcement, an impostor with the password would get through "+report.FormatOdds(s.ImpostorRate))
	}
	switch s.Sound {
	case api.SoundUnused:
		row("sound", fmt.Sprintf("%s: %s", s.Sound, s.SoundReason))
	case api.SoundOff:
		row("sound", "off; sound = true in "+config.DefaultPath+" turns it on")
	case api.SoundInUse:
		row("sound", string(s.Sound))
	}
	if s.State == policy.Enforcing {
		row("codes", fmt.Sprintf("%d left", s.CodesLeft))
	}
	if s.TOTPBlockedUntil != 0 {
		row("totp", "too many wrong codes: none is accepted until "+time.Unix(s.TOTPBlockedUntil, 0).Format(api.TimeFormat))
	} else if s.TOTP {
		row("totp", "an authenticator is set up")
	}
	if s.Stale != "" {
		row("stale", cli.SanitizeText(s.Stale)+"; the next login's password shows whether this is the same person")
	}
	if s.PausedUntil != 0 {
		row("paused", "the password alone logs in until "+time.Unix(s.PausedUntil, 0).Format(api.TimeFormat))
	}
	if r := s.LastRefusal; r.Time != 0 {
		row("refused", fmt.Sprintf("last on %s, at %s: %v", time.Unix(r.Time, 0).Format(api.TimeFormat), quoteName(r.Service), r.Cause))
	}
	if s.Notice != "" {
		row("notice", yellow.colourise(s.Notice))
	}
	if _, suggestion := suggestNextStep(s); suggestion != "" {
		row("next", suggestion)
	}
	return text.String()
}

func formatProgress(s api.AccountStatus) string {
	switch {
	case s.Changing:
		return fmt.Sprintf("%d learned, of another password or other keys than the last login's", s.Samples)
	case s.Settled:
		return fmt.Sprintf("%d learned, settled", s.Samples)
	}
	return fmt.Sprintf("%s %d learned, at least %d to go", formatProgressBar(s.Samples, s.Samples+s.ToSettle), s.Samples, s.ToSettle)
}

// suggestNextStep returns a short form for the table, and a full sentence.
func suggestNextStep(s api.AccountStatus) (short, full string) {
	enforcing, factor := s.State == policy.Enforcing, "a recovery code"
	if s.TOTP {
		factor = "an authenticator code"
	}
	switch {
	case s.Lost:
		return "lost", "enforcement has ended, because the store has lost this account: restore the store or, as root, keytempo unenforce " + quoteName(s.User)
	case enforcing && s.CodesLeft == 0 && !s.TOTP:
		return "new codes", "get new codes: keytempo codes " + quoteName(s.User) + ", as root or within ten minutes of spending the last one"
	case s.Locked && s.NeedsSecondFactor:
		return "second factor", "too many misses: type " + factor + " straight after the password"
	case s.NeedsSecondFactor:
		return "enroll", fmt.Sprintf("each login takes %s after the password until its rhythm is known; then run keytempo enroll. "+
			"Only a password of %d to %d keys can be learned", factor, model.MinKeys, model.MaxKeys)
	case enforcing && s.CodesLeft <= policy.LowCodeCount:
		return "new codes", "get new codes: keytempo codes " + quoteName(s.User)
	case s.RelearnUntil != 0:
		return "relearn", "relearning: every matching login is learned until it settles, or until " + time.Unix(s.RelearnUntil, 0).Format(api.TimeFormat)
	case s.Changing:
		return "see status", fmt.Sprintf("a new password or new keys were seen; %d logins in a row with a new password replace the profile, "+
			"and new keys take as many second factors, or keytempo reset", policy.LoginsToReplace)
	case enforcing:
		return "", ""
	case !s.Settled:
		return "log in", "log in and use sudo as usual, at this machine's keyboard; or, as root, keytempo enroll " + quoteName(s.User)
	case s.UID == 0: // never enforced, under any name
		return "", ""
	}
	return "enforce", "to refuse other rhythms: as root, keytempo enforce " + quoteName(s.User)
}
