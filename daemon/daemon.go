// Package daemon wires capture, credential, extract, model, policy, account and store into
// attempts and account commands. It holds no rule, and trusts its Caller values:
// package bus establishes them. attempt.go has the path of one login.
//
// It never keeps a password. A derived key and one sample live from the end of
// a prompt until the login is committed or abandoned.
//
// # Locks
//
// A goroutine that holds one of these may take only later ones:
//
//  1. bus's peer.mu, during a call
//  2. Attempt.mu
//  3. quota's Usage.verifying
//  4. the account's queue, which is waited for and not held
//  5. one of the short locks, under which nothing else in this list is taken: bus's
//     server.mu and backlog.mu, quota's Table.mu, account's Registry.mu,
//     capture's Manager.mu and kdf's Deriver.mu
package daemon

import (
	"log/slog"
	"sync/atomic"
	"time"

	"keytempo/config"
	"keytempo/daemon/account"
	"keytempo/daemon/capture"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/quota"
	"keytempo/daemon/store"
)

// A Clock is the daemon's source of time, except for key events, which the kernel stamps.
type Clock interface {
	Now() time.Time
	// AfterFunc is like time.AfterFunc.
	AfterFunc(delay time.Duration, callback func()) (stop func() bool)
}

// SystemClock is the real Clock.
type SystemClock struct{}

// Now returns the wall-clock time.
func (SystemClock) Now() time.Time { return time.Now() }

// AfterFunc calls time.AfterFunc.
func (SystemClock) AfterFunc(delay time.Duration, callback func()) (stop func() bool) {
	return time.AfterFunc(delay, callback).Stop
}

// A Daemon serves attempts and account commands. It is safe for concurrent use.
type Daemon struct {
	settings atomic.Pointer[config.Config]
	clock    Clock
	log      *slog.Logger

	store    *store.Store // an account's files are touched only in a job of accounts
	accounts *account.Registry
	capture  *capture.Manager
	deriver  *kdf.Deriver
	quotas   quota.Table
}

// New returns a daemon on the given store.
func New(settings config.Config, s *store.Store, clock Clock, log *slog.Logger) *Daemon {
	d := &Daemon{
		clock:    clock,
		log:      log,
		store:    s,
		accounts: account.NewRegistry(s, log),
		capture:  capture.NewManager(),
		deriver:  kdf.NewDeriver(),
	}
	d.Configure(settings)
	d.checkStore()
	return d
}

// checkStore logs every end of enforcement that happened while the daemon was not
// running, and gives each enforced account's record its copy.
func (d *Daemon) checkStore() {
	for _, id := range d.store.ListLost() {
		d.log.Error(lostEvent, "user", id.Name, "reason", lostReason)
	}
	unenforced, err := d.store.SyncMarkerIndex()
	if err != nil {
		d.log.Error("not saved", "reason", err)
	}
	for _, id := range unenforced {
		d.log.Warn("unenforced", "user", id.Name, "reason", "its marker was deleted")
	}
	enforced, _ := d.store.ListEnforced() // SyncMarkerIndex has returned the same error
	for _, id := range enforced {
		// An attempt reports a corrupt record, and the next write makes the copy too.
		d.accounts.Submit(id, func(*account.Account) error { return d.store.CopyRecord(id) }, func(error) {})
	}
}

const (
	lostEvent  = "enforcement lost"
	lostReason = `the store no longer has this enforced account; restore the store, or run "keytempo unenforce" to let it learn again`
)

// Configure changes the settings for attempts that begin from now on.
func (d *Daemon) Configure(settings config.Config) {
	d.settings.Store(&settings)
	if err := d.capture.ConfigureLookBack(&settings); err != nil {
		d.log.Error("cannot look back", "reason", err)
	}
}

// SetScreens takes the greeter or lock screen of each seat that shows one.
func (d *Daemon) SetScreens(screens map[string]policy.Screen) {
	if err := d.capture.SetScreens(screens, d.settings.Load()); err != nil {
		d.log.Error("cannot look back", "reason", err)
	}
}

// WipeInput discards all that was typed and heard at seat, or at every seat if it is empty.
func (d *Daemon) WipeInput(seat string) { d.capture.Wipe(seat) }

// Close waits for queued updates and writes, and lets no more begin.
func (d *Daemon) Close() {
	d.accounts.Close()
	d.deriver.Close()
}
