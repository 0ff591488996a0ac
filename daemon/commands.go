package daemon

// This file has the commands with which root changes an account.

import (
	"errors"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

// runWithRecord runs job in the account's queue, with the account's record.
func (d *Daemon) runWithRecord(id store.AccountID, job func(*account.Account, store.Record) error) error {
	return d.accounts.Run(id, func(acc *account.Account) error {
		record, _, err := acc.LoadRecord()
		if err != nil {
			return err
		}
		return job(acc, record)
	})
}

// IssueCodes is the first step of enforcing: it makes new recovery codes.
func (d *Daemon) IssueCodes(id store.AccountID) (codes []string, err error) {
	err = d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		if err := policy.CheckEnforceable(id.UID, acc.IsEnforced(), record.State); err != nil {
			return err
		}
		codes = record.IssueCodes()
		return acc.WriteRecord(record)
	})
	return codes, err
}

// Enforce is the second step. code shows that someone has kept the list, and is not spent.
func (d *Daemon) Enforce(id store.AccountID, code string) error {
	return d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		if err := policy.CheckEnforceable(id.UID, acc.IsEnforced(), record.State); err != nil {
			return err
		}
		if record.FindBareCode(code) < 0 {
			return api.ErrWrongCode
		}
		record.State = policy.StartEnforcement(record.State)
		if err := acc.WriteRecord(record); err != nil {
			return err
		}
		return d.logCommand(d.store.CreateMarker(id), "enforced", id)
	})
}

// Unenforce lets the password alone in again, and keeps the profile. Codes have no
// effect without the marker, and enforcing again replaces them.
func (d *Daemon) Unenforce(name string) error {
	_ = d.store.CreateDirectories() // they may have been lost; FindEnforced reports it if they still are
	ids, err := account.FindEnforced(d.store, name)
	for _, id := range ids {
		err = errors.Join(err, d.accounts.Run(id, func(*account.Account) error {
			return d.logCommand(d.store.RemoveMarker(id), "unenforced", id)
		}))
	}
	return err
}

// Reset erases the account's profile and record.
func (d *Daemon) Reset(id store.AccountID) error {
	return d.accounts.Run(id, func(acc *account.Account) error {
		if err := policy.CheckResettable(acc.IsEnforced()); err != nil {
			return err
		}
		return d.logCommand(acc.Erase(), "reset", id)
	})
}

// Forget erases all that is held under name, with any uid, and ends its
// enforcement. The user need not exist any more.
func (d *Daemon) Forget(name string) (erasedCount uint32, err error) {
	ids, err := account.FindStored(d.store, name)
	for _, id := range ids {
		if err := d.accounts.Run(id, func(acc *account.Account) error {
			// The marker goes first: with it and no profile, nobody could log in.
			if err := d.store.RemoveMarker(id); err != nil {
				return err
			}
			return d.logCommand(errors.Join(acc.Erase(), d.store.RemoveDistinctMarks(id)), "forgotten", id)
		}); err != nil {
			return erasedCount, err
		}
		erasedCount++
	}
	return erasedCount, err
}

// logCommand logs event if err is nil, and returns err.
func (d *Daemon) logCommand(err error, event string, id store.AccountID) error {
	if err == nil {
		d.log.Warn(event, "user", id.Name)
	}
	return err
}
