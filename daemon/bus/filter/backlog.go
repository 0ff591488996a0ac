package filter

import (
	"sync"
	"time"
)

// A connection may have one call in progress. A few more get an error that says so.
const maxCallsPerSender = 4

// A backlog counts the calls that have not been answered. godbus starts a
// goroutine for each, and is slower than the bus can deliver them, so a flood
// must be stopped before it gets there.
type backlog struct {
	timeout time.Duration
	slots   chan struct{} // an element for each call

	mu       sync.Mutex
	bySender map[string]int
}

func newBacklog(maxCalls int, timeout time.Duration) *backlog {
	return &backlog{timeout: timeout, slots: make(chan struct{}, maxCalls), bySender: map[string]int{}}
}

// addCall counts a call, and reports whether there was room. One goroutine calls it.
func (b *backlog) addCall(sender string) bool {
	b.mu.Lock()
	senderFull := b.bySender[sender] == maxCallsPerSender
	b.mu.Unlock()
	if senderFull || !b.acquireSlot() {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bySender[sender]++
	return true
}

func (b *backlog) acquireSlot() bool {
	if len(b.slots) < cap(b.slots) {
		b.slots <- struct{}{}
		return true
	}
	select {
	case b.slots <- struct{}{}:
		return true
	case <-time.After(b.timeout):
		return false
	}
}

// removeCall releases one of the sender's calls, if it has any.
func (b *backlog) removeCall(sender string) { b.release(sender, 1) }

// removeSender releases all of the sender's calls.
func (b *backlog) removeSender(sender string) { b.release(sender, maxCallsPerSender) }

func (b *backlog) release(sender string, limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range min(b.bySender[sender], limit) {
		<-b.slots
		b.bySender[sender]--
	}
	if b.bySender[sender] == 0 {
		delete(b.bySender, sender)
	}
}
