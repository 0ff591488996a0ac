package kdf

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// releaseDelay is how long after a derivation freed memory goes back to the
	// kernel. Argon2 leaves 19 MiB that were derived from the password, and cannot
	// be made to wipe them.
	releaseDelay = 5 * time.Second
	// reservationTTL is how long reserved pages wait for a prompt to end.
	reservationTTL = 30 * time.Second
	// profileHeapSize is what opening a profile allocates, at most.
	profileHeapSize = 3 << 20
)

// A Deriver derives keys in a long-running process, which holds Argon2's memory
// only around a login. It is safe for concurrent use.
type Deriver struct {
	mu           sync.Mutex
	releaseTimer *time.Timer
	released     bool   // and no key has been derived since
	reservation  []byte // kept reachable, or Go would return the pages
}

// NewDeriver returns a deriver, which must be closed.
func NewDeriver() *Deriver {
	d := new(Deriver)
	d.releaseTimer = time.AfterFunc(releaseDelay, func() {
		d.mu.Lock()
		d.released, d.reservation = true, nil
		d.mu.Unlock()
		debug.FreeOSMemory()
	})
	return d
}

// Close stops the deriver's timer.
func (d *Deriver) Close() { d.releaseTimer.Stop() }

// ReserveMemory faults in the pages while the password is being typed. That can
// cost more than the hash.
func (d *Deriver) ReserveMemory() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.released {
		return
	}
	d.released, d.reservation = false, make([]byte, defaultCost.MemoryKiB<<10+profileHeapSize)
	for i := 0; i < len(d.reservation); i += os.Getpagesize() {
		d.reservation[i] = 1
	}
	d.releaseTimer.Reset(reservationTTL)
}

// DeriveKey is the function DeriveKey, on the reserved pages if there are any.
func (d *Deriver) DeriveKey(password []byte, params Params) Key {
	d.freeReservation()
	key := DeriveKey(password, params)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.released = false
	d.releaseTimer.Reset(releaseDelay)
	return key
}

// freeReservation leaves the pages to Argon2, which allocates its own.
func (d *Deriver) freeReservation() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reservation != nil {
		d.reservation = nil
		runtime.GC()
	}
}
