package account

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

var alice, bob = store.AccountID{UID: 4001, Name: "alice"}, store.AccountID{UID: 4002, Name: "bob"}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRegistry(t *testing.T, directory string) *Registry {
	s := store.New(directory)
	requireNoError(t, s.CreateDirectories())
	r := NewRegistry(s, slog.New(slog.DiscardHandler))
	t.Cleanup(r.Close)
	return r
}

func TestJobsRunInOrderWithoutBlockingOtherAccounts(t *testing.T) {
	r, unblock := newRegistry(t, t.TempDir()), make(chan struct{})
	var order, expected []int
	for i := range 100 {
		expected = append(expected, i)
		r.Submit(alice, func(*Account) error {
			<-unblock
			order = append(order, i)
			return nil
		}, func(error) {})
	}
	requireNoError(t, r.Run(bob, func(*Account) error { return nil }))
	close(unblock)
	r.Close()
	if !slices.Equal(order, expected) || len(r.queues) != 0 {
		t.Errorf("jobs ran in the order %v, and %d idle queues remain", order, len(r.queues))
	}
	if err := r.Run(alice, func(*Account) error { return nil }); !errors.Is(err, errClosed) {
		t.Errorf("after Close: error is %v, expected errClosed", err)
	}
}

func TestPanicFailsOnlyItsJob(t *testing.T) {
	r := newRegistry(t, t.TempDir())
	if err := r.Run(alice, func(*Account) error { panic("a secret") }); !errors.Is(err, errInternal) {
		t.Errorf("error is %v, expected errInternal", err)
	}
	requireNoError(t, r.Run(alice, func(*Account) error { return nil }))
}

func TestMismatchesCountWhileDiskRefusesWrites(t *testing.T) {
	directory := t.TempDir()
	r, obstacle := newRegistry(t, directory), filepath.Join(directory, "accounts", "4001-alice")
	countFailure := func(a *Account) error {
		record, _, err := a.LoadRecord()
		record.State.Lockout.ConsecutiveFailures++
		a.SaveRecord(record, policy.PersistSync)
		return err
	}
	requireNoError(t, r.Run(alice, countFailure))
	requireNoError(t, r.Run(alice, func(a *Account) error {
		record, _, err := a.LoadRecord()
		// A file in the directory's place stops even root's writes.
		err = errors.Join(err, os.RemoveAll(obstacle), os.WriteFile(obstacle, nil, 0o600))
		a.SaveRecord(record, policy.PersistSync)
		return err
	}))
	requireNoError(t, errors.Join(r.Run(alice, countFailure), os.Remove(obstacle), r.Run(alice, countFailure)))
	if record, _, err := store.New(directory).ReadRecord(alice); err != nil || record.State.Lockout.ConsecutiveFailures != 3 {
		t.Errorf("the record on disk is %+v, %v; expected 3 failures", record, err)
	}
}
