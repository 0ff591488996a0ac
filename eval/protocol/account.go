// Package protocol groups a corpus into accounts, and defines which samples each account
// learns and is tested on, and in what order.
package protocol

import (
	"slices"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/model"
)

const (
	// MaxAttempts is how many consecutive mismatches lock an account, and so end an
	// impostor's session.
	MaxAttempts = policy.MaxConsecutiveFailures
	// SamplesPerDay is how many genuine samples of each day are used.
	SamplesPerDay = 10

	maxDays = 12
	// maxSessionsPerRound is how many impostors attack an account in one round.
	maxSessionsPerRound = 50
)

// An Account is one typist's samples of one phrase, and the impostors' samples of it.
type Account struct {
	Genuine []model.Sample
	Days    [][]model.Sample // the first SamplesPerDay samples of each of the first maxDays days

	// typists holds each typist's samples, and is shared by the phrase's accounts.
	// Unnamed impostors come last, in groups of MaxAttempts samples.
	typists      [][]model.Sample
	genuineIndex int // into typists
}

func (a *Account) countImpostors() int { return len(a.typists) - 1 }

// getImpostorSamples returns the samples of the nth impostor. n wraps around.
func (a *Account) getImpostorSamples(n int) []model.Sample {
	if n %= a.countImpostors(); n >= a.genuineIndex {
		n++
	}
	return a.typists[n]
}

// KeyCount returns the phrase's length.
func (a *Account) KeyCount() int { return len(a.Genuine[0].Holds) }

// BuildAccounts returns the accounts that have at least two days' worth of samples.
func BuildAccounts(records []eval.Record) []*Account {
	return BuildAccountsWithMinimum(2*SamplesPerDay, records)
}

// BuildAccountsWithMinimum returns, in corpus order, the accounts that have impostors
// and at least minSampleCount samples. A typist with fewer is only an impostor.
func BuildAccountsWithMinimum(minSampleCount int, records []eval.Record) []*Account {
	var accounts []*Account
	for _, typed := range GroupBy(records, (*eval.Record).Text) {
		var named [][]eval.Record
		var typists, unnamed [][]model.Sample
		for _, genuine := range GroupBy(typed, func(r *eval.Record) string { return r.Typist }) {
			if genuine[0].Typist == "" {
				unnamed = slices.Collect(slices.Chunk(extractSamples(genuine), MaxAttempts))
			} else {
				named, typists = append(named, genuine), append(typists, extractSamples(genuine))
			}
		}
		typists = append(typists, unnamed...)
		for i, genuine := range named {
			if len(genuine) >= minSampleCount && len(typists) > 1 {
				accounts = append(accounts, &Account{Genuine: typists[i], Days: splitByDay(genuine, typists[i]), typists: typists, genuineIndex: i})
			}
		}
	}
	return accounts
}

// TransformSamples replaces every genuine and impostor sample of accounts, in place.
func TransformSamples(accounts []*Account, transform func(model.Sample) model.Sample) {
	done := map[*model.Sample]bool{} // a phrase's accounts share their samples
	for _, a := range accounts {
		if first := &a.typists[0][0]; !done[first] {
			done[first] = true
			for _, samples := range a.typists {
				for i, s := range samples {
					samples[i] = transform(s)
				}
			}
		}
	}
}

// GroupBy preserves the order of first appearance, of groups and within each.
func GroupBy[K comparable](records []eval.Record, key func(*eval.Record) K) [][]eval.Record {
	var groups [][]eval.Record
	indexByKey := map[K]int{}
	for i := range records {
		k := key(&records[i])
		if _, seen := indexByKey[k]; !seen {
			indexByKey[k], groups = len(groups), append(groups, nil)
		}
		groups[indexByKey[k]] = append(groups[indexByKey[k]], records[i])
	}
	return groups
}

func extractSamples(records []eval.Record) []model.Sample {
	all := make([]model.Sample, len(records))
	for i := range records {
		all[i], _ = records[i].Sample() // ReadCorpus validated it
	}
	return all
}

func splitByDay(records []eval.Record, genuine []model.Sample) [][]model.Sample {
	var days [][]model.Sample
	for start, end := 0, 0; start < len(genuine) && len(days) < maxDays; start = end {
		for end < len(genuine) && records[end].Day == records[start].Day {
			end++
		}
		days = append(days, genuine[start:min(end, start+SamplesPerDay)])
	}
	return days
}

// SelectImpostorSessions returns one session for each of a round's impostors: their
// first samples or, if practised is true, their last.
func (a *Account) SelectImpostorSessions(round int, practised bool) [][]model.Sample {
	sessions := make([][]model.Sample, min(a.countImpostors(), maxSessionsPerRound))
	for i := range sessions {
		typed := a.getImpostorSamples(round*maxSessionsPerRound + i)
		attemptCount := min(len(typed), MaxAttempts)
		if sessions[i] = typed[:attemptCount]; practised {
			sessions[i] = typed[len(typed)-attemptCount:]
		}
	}
	return sessions
}
