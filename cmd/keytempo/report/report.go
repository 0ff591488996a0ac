// Package report computes from an account's scores what enforcement would have done.
package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/model"
)

// AttemptCounts count attempts with the correct password since the profile settled.
type AttemptCounts struct {
	Service    string `json:"service,omitempty"`
	Accepted   int    `json:"passed"`
	Rejected   int    `json:"refused"`
	NoEvidence int    `json:"no_evidence"` // also rejected, but not counted toward lockout
}

// Sum returns the total number of attempts.
func (t AttemptCounts) Sum() int { return t.Accepted + t.Rejected + t.NoEvidence }

func (t *AttemptCounts) add(s api.Score) {
	switch s.Verdict {
	case policy.Match.String():
		t.Accepted++
	case policy.Mismatch.String():
		t.Rejected++
	default:
		t.NoEvidence++
	}
}

// A Report is about one account.
type Report struct {
	User      string       `json:"user"`
	State     policy.State `json:"state"`
	Threshold float64      `json:"threshold"`
	// ImpostorRate is as in api.AccountStatus.
	ImpostorRate float64         `json:"impostor_rate"`
	Total        AttemptCounts   `json:"total"`
	Services     []AttemptCounts `json:"services"`
	// Lockouts is how often mismatches would have locked the account.
	Lockouts int `json:"lockouts"`
	// UnscoredServices were recently used without keystrokes, as over ssh.
	UnscoredServices []string    `json:"unjudged"`
	Scores           []api.Score `json:"scores"`
}

// New replays scores through the daemon's lockout policy.
func New(status api.AccountStatus, scores []api.Score, unscoredServices []string) Report {
	r := Report{User: status.User, State: status.State, Threshold: math.Round(status.Threshold*100) / 100, ImpostorRate: status.ImpostorRate,
		Services: []AttemptCounts{}, UnscoredServices: unscoredServices, Scores: scores}
	services := map[string]*AttemptCounts{}
	var account simulation.Account
	for _, s := range scores {
		if !s.Settled {
			continue // it could not have been enforced yet
		}
		if services[s.Service] == nil {
			services[s.Service] = &AttemptCounts{Service: s.Service}
		}
		services[s.Service].add(s)
		r.Total.add(s)
		account.Now = time.Unix(s.Time, 0)
		if account.Decide(restoreResult(s, status.Threshold, account.GetThreshold())).State.Lockout.Locked {
			r.Lockouts++
			account.RedeemCode()
		}
	}
	for _, service := range slices.Sorted(maps.Keys(services)) {
		r.Services = append(r.Services, *services[service])
	}
	return r
}

// restoreResult returns a result that is as far from simulatedThreshold as the stored
// score is from threshold. The account's threshold may have moved since, so the
// stored verdict decides the side.
func restoreResult(s api.Score, threshold, simulatedThreshold float64) model.ScoreResult {
	margin := s.Score - threshold
	if s.Verdict == policy.Match.String() {
		return model.ScoreResult{Valid: true, Score: simulatedThreshold + max(margin, 0)}
	}
	return model.ScoreResult{Valid: s.Verdict == policy.Mismatch.String(), Score: simulatedThreshold + margin, Replayed: margin >= 0}
}

// FormatOdds describes an impostor rate above zero.
func FormatOdds(impostorRate float64) string {
	const maxOdds = 1000 // the estimate cannot resolve more
	odds := math.Round(1 / impostorRate)
	if odds > maxOdds {
		return fmt.Sprintf("under 1 login in %d", maxOdds)
	}
	return fmt.Sprintf("about 1 login in %.0f", odds)
}

// FormatSummary returns the result in a few sentences.
func (r Report) FormatSummary() string {
	all, rejected := r.Total.Sum(), r.Total.Rejected+r.Total.NoEvidence
	if all == 0 {
		return "No attempt has been judged by a settled profile yet."
	}
	text := fmt.Sprintf("Enforcing would have refused %d of %d attempts with the right password (%.0f%%).", rejected, all, 100*float64(rejected)/float64(all))
	if r.ImpostorRate > 0 {
		text += " An impostor with the password would get through " + FormatOdds(r.ImpostorRate) + "."
	}
	switch r.Lockouts {
	case 0:
		return text + " Misses would never have locked the account."
	case 1:
		return text + " Misses would have locked the account once, until a recovery code."
	}
	return text + fmt.Sprintf(" Misses would have locked the account %d times, each until a recovery code.", r.Lockouts)
}
