package daemon

// This file has the commands that read an account.

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

// ResolveAccount returns the account that a user name stands for.
func (d *Daemon) ResolveAccount(name string) (account.Binding, error) {
	return account.Resolve(d.store, name)
}

// GetBoundStatus describes the account that applies to a user.
func (d *Daemon) GetBoundStatus(binding account.Binding) (api.AccountStatus, error) {
	status, err := d.GetStatus(binding.ID)
	status.User, status.UID = binding.User.Name, binding.User.UID
	if binding.IsUnconfirmed() {
		status.Stale = strings.ToValidUTF8(fmt.Sprintf("enforced as %s with uid %d", binding.ID.Name, binding.ID.UID), "?")
	}
	return status, err
}

// GetStatus describes an account.
func (d *Daemon) GetStatus(id store.AccountID) (status api.AccountStatus, err error) {
	err = d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		status = api.AccountStatus{Status: d.buildStatus(acc, record), Services: countByService(record.State.Recent)}
		status.LastRefusal = acc.LastRefusal
		now := d.clock.Now()
		status.TOTP, status.Lost = record.TOTPSecret != "", status.State == policy.Learning && d.store.IsLost(id)
		status.NeedsSecondFactor = status.State == policy.Enforcing && record.State.NeedsSecondFactor(now)
		if until := record.State.GetTOTPBlockedUntil(now); !until.IsZero() {
			status.TOTPBlockedUntil = until.Unix()
		}
		status.Threshold = record.State.Profile.ComputeThreshold(policy.Standard)
		if record.State.Profile.Settled {
			status.ImpostorRate = record.State.Profile.EstimateImpostorRate(policy.Standard)
		}
		return nil
	})
	return status, err
}

func (d *Daemon) buildStatus(acc *account.Account, record store.Record) api.Status {
	state, now := record.State, d.clock.Now()
	newest := state.GetNewestProgress()
	matchCount, mismatchCount := state.CountRecent()
	status := api.Status{
		User:          acc.ID.Name,
		UID:           acc.ID.UID,
		State:         policy.ResolveState(acc.IsEnforced(), state.Profile.Settled),
		Samples:       uint32(state.CountSamples()),
		Settled:       state.Profile.Settled,
		ToSettle:      uint32(newest.SamplesToSettle),
		Changing:      state.IsChanging(),
		RecentMatches: uint32(matchCount),
		RecentMisses:  uint32(mismatchCount),
		Notice:        formatNotice(state.Notice.Advance(now)),
	}
	status.Sound, status.SoundReason = d.describeSound(acc)
	if newest.SampleCount == 0 {
		status.ToSettle = policy.MinSamplesToSettle
	}
	if status.State == policy.Enforcing {
		status.Locked, status.CodesLeft = state.IsLocked(), uint32(len(record.CodeHashes))
		if state.IsPaused(now) {
			status.PausedUntil = state.PausedUntil.Unix()
		}
		if newest.IsRelearning(now) {
			status.RelearnUntil = newest.RelearnUntil.Unix()
		}
	}
	return status
}

func (d *Daemon) describeSound(acc *account.Account) (state api.SoundState, reason string) {
	switch {
	case !d.settings.Load().Sound.Enabled:
		return api.SoundOff, "the settings do not say sound = true"
	case !acc.SoundTried:
		return api.SoundUnused, "no password has been typed since keytempod started"
	case acc.SoundErr != nil:
		return api.SoundUnused, acc.SoundErr.Error()
	}
	return api.SoundInUse, ""
}

func countByService(outcomes []policy.Outcome) (counts []api.ServiceCounts) {
	for _, outcome := range outcomes {
		i, found := slices.BinarySearchFunc(counts, outcome.Service, func(c api.ServiceCounts, service string) int { return cmp.Compare(c.Service, service) })
		if !found {
			counts = slices.Insert(counts, i, api.ServiceCounts{Service: outcome.Service})
		}
		if outcome.Match {
			counts[i].Matches++
		} else {
			counts[i].Misses++
		}
	}
	return counts
}

// ListStatuses describes every account in the store. It queries NSS only for enforced
// accounts, and only for staleCheckTimeout: a directory would take minutes over thousands of names.
func (d *Daemon) ListStatuses() ([]api.AccountStatus, error) {
	ids, err := d.store.ListAccounts()
	if err != nil {
		return nil, err
	}
	ids = append(ids, d.store.ListLost()...)
	statuses, workerCount := make([]api.AccountStatus, len(ids)), runtime.GOMAXPROCS(0)
	var workers sync.WaitGroup
	for first := range workerCount {
		workers.Go(func() {
			for i := first; i < len(ids); i += workerCount {
				statuses[i] = d.getStatusForList(ids[i])
			}
		})
	}
	workers.Wait()

	const staleCheckTimeout = 3 * time.Second
	deadline := time.Now().Add(staleCheckTimeout)
	for i := 0; i < len(ids) && time.Now().Before(deadline); i++ {
		if statuses[i].State == policy.Enforcing {
			statuses[i].Stale, _ = account.DescribeStale(ids[i]) // no answer is no evidence that it is stale
		}
	}
	return statuses, nil
}

func (d *Daemon) getStatusForList(id store.AccountID) api.AccountStatus {
	status, err := d.GetStatus(id)
	if err != nil {
		status.UID, status.State = id.UID, policy.ResolveState(d.store.IsEnforced(id), false)
		status.LoadError = strings.ToValidUTF8(err.Error(), "?")
	}
	status.User = strings.ToValidUTF8(id.Name, "?") // or the bus would reject the whole list
	return status
}

// ListScores returns an account's scores, oldest first. They are for root alone.
func (d *Daemon) ListScores(id store.AccountID) (scores []api.Score, err error) {
	err = d.accounts.Run(id, func(*account.Account) (err error) {
		scores, err = d.store.ReadScores(id)
		return err
	})
	return scores, err
}

// ListUnscoredServices returns the services that have lately had no keystrokes.
func (d *Daemon) ListUnscoredServices(id store.AccountID) (services []string, err error) {
	err = d.runWithRecord(id, func(_ *account.Account, record store.Record) error {
		services = record.State.ListUnscoredServices(d.clock.Now())
		return nil
	})
	return services, err
}
