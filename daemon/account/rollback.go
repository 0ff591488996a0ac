package account

import (
	"bytes"
	"errors"
	"maps"

	"keytempo/daemon/store"
)

// A Snapshot is an account's record and sealed files at one time.
type Snapshot struct {
	record store.Record
	sealed store.SealedFiles
}

// TakeSnapshot reads the account's files.
func (a *Account) TakeSnapshot() (Snapshot, error) {
	record, _, recordErr := a.LoadRecord()
	sealed, sealedErr := a.store.ReadSealedFiles(a.ID)
	return Snapshot{record, sealed}, errors.Join(recordErr, sealedErr)
}

var errChangedSince = errors.New("the account has changed since")

// RollBack restores before if the account is still as in after. The record goes last,
// so that a kill cannot return a second factor whose effect has stayed.
func (a *Account) RollBack(before, after Snapshot) error {
	current, err := a.TakeSnapshot()
	if err != nil {
		return err
	}
	if !current.record.Equal(after.record) || !maps.EqualFunc(current.sealed, after.sealed, bytes.Equal) {
		return errChangedSince
	}
	if err := a.store.RestoreSealedFiles(a.ID, before.sealed); err != nil {
		return err
	}
	a.unsaved = &before.record
	return a.FlushRecord()
}
