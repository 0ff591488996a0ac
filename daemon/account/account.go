package account

import (
	"log/slog"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

// A PendingTOTP is a secret that has been shown to the user with UID, and not yet confirmed.
type PendingTOTP struct {
	Secret string
	UID    uint32
	Time   time.Time
}

// An Account is one account's files, and its state that lives only in memory.
type Account struct {
	ID store.AccountID

	// These wait for a second call, and are lost in a restart without harm.
	PendingCodeHashes [][]byte
	PendingTOTP       PendingTOTP
	Enroller          policy.Enroller

	// SoundTried is set once a sample was taken with sound on. SoundErr is why the
	// last such sample had no levels, or nil.
	SoundTried bool
	SoundErr   error

	// LastRefusal is the zero value if there was none since the daemon started.
	LastRefusal api.Refusal

	store *store.Store
	log   *slog.Logger

	// unsaved is newer than the record on disk. If the disk refuses it, it is served
	// from here until a write succeeds, so that mismatches and spent codes still count.
	unsaved        *store.Record
	flushRequested bool
}

func (a *Account) hasMemoryState() bool {
	return a.PendingCodeHashes != nil || a.PendingTOTP.Secret != "" || a.Enroller.PID != 0 || a.SoundTried || a.LastRefusal.Time != 0 || a.unsaved != nil
}

// IsEnforced reports whether the account has a marker.
func (a *Account) IsEnforced() bool { return a.store.IsEnforced(a.ID) }

// LoadRecord returns the account's record. If there is none, exists is false and
// the record is a new one with a fresh salt.
func (a *Account) LoadRecord() (record store.Record, exists bool, err error) {
	if a.unsaved != nil {
		return *a.unsaved, true, nil
	}
	if record, exists, err = a.store.ReadRecord(a.ID); err == nil && !exists {
		record.KDF = kdf.NewParams()
	}
	if record.RecoveredFrom != nil {
		a.log.Error("record restored from its copy", "reason", record.RecoveredFrom)
		record.RecoveredFrom = nil
		a.SaveRecord(record, policy.PersistSync)
	}
	return record, exists, err
}

// SaveRecord makes record current, and writes it as soon as mode requires. A
// failure is only logged: a disk must not keep an owner out.
func (a *Account) SaveRecord(record store.Record, mode policy.PersistMode) {
	if mode == policy.PersistNone {
		return
	}
	a.unsaved, a.flushRequested = &record, mode != policy.PersistWithUpdate
	if mode == policy.PersistSync {
		a.flushIfRequested()
	}
}

// flushIfRequested also runs after each job, when the job's caller already has its result.
func (a *Account) flushIfRequested() {
	if !a.flushRequested {
		return
	}
	a.flushRequested = false
	if err := a.FlushRecord(); err != nil {
		a.log.Error("not saved", "reason", err)
	}
}

// FlushRecord writes the record if it has unsaved changes.
func (a *Account) FlushRecord() error {
	if a.unsaved == nil {
		return nil
	}
	return a.WriteRecord(*a.unsaved)
}

// WriteRecord writes record or changes nothing. It is for a command, whose caller
// is told of a failure.
func (a *Account) WriteRecord(record store.Record) error {
	err := a.store.WriteRecord(a.ID, record)
	if err == nil {
		a.unsaved = nil
	}
	return err
}

// Erase removes all that is held about the account but its marker.
func (a *Account) Erase() error {
	*a = Account{ID: a.ID, store: a.store, log: a.log}
	return a.store.EraseAccount(a.ID)
}
