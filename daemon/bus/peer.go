package bus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon"
	"keytempo/daemon/api"
	"keytempo/daemon/logind"
	"keytempo/daemon/policy"
)

const (
	// identifyTimeout is shorter than the PAM module's timeout for Begin.
	identifyTimeout = 2 * time.Second
	// maxCallsPerUID keeps one user's slow calls from filling the backlog, however
	// many connections the bus allows.
	maxCallsPerUID = 32
)

var (
	errCallInProgress = fmt.Errorf("%w: this connection has a call in progress", api.ErrLimitExceeded)
	errTooManyCalls   = fmt.Errorf("%w: this user has %d calls in progress", api.ErrLimitExceeded, maxCallsPerUID)
	errDisconnected   = errors.New("the caller has disconnected")
)

// A peer is one connection to the bus. It may make one attempt, which no other
// connection can reach and which ends when it closes.
type peer struct {
	mu         sync.Mutex // held during a call
	identified bool
	closed     bool
	uid, pid   uint32

	attempt   *daemon.Attempt
	attemptID uint64
	memfd     *passwordMemfd // nil after BeginWithoutMemfd
}

// handleCall runs one method for a sender whose credentials the bus has given.
func (s *endpoint) handleCall(sender dbus.Sender, method func(*peer) error) (failure *dbus.Error) {
	// godbus does not recover, and the panic's value might hold a secret.
	defer func() {
		if recover() != nil {
			s.log.Error("a call failed", "reason", "internal error")
			failure = api.EncodeError(errors.New("internal error"))
		}
	}()
	p := s.getPeer(sender)
	// godbus starts a goroutine for every message. They must not queue here.
	if !p.mu.TryLock() {
		return api.EncodeError(errCallInProgress)
	}
	defer p.mu.Unlock()

	if err := p.identify(s.private.Conn, sender, s.identifyCalls); err != nil {
		// Most likely it has disconnected, and the bus's signal came before this call.
		s.removePeer(sender)
		return api.EncodeError(err)
	}
	if !p.isPrivileged() {
		defer s.countCalls(p.uid, -1)
		if s.countCalls(p.uid, +1) > maxCallsPerUID {
			return api.EncodeError(errTooManyCalls)
		}
	}
	return api.EncodeError(method(p))
}

// countCalls adds delta to a user's calls in progress, and returns the sum.
func (s *server) countCalls(uid uint32, delta int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callsByUID[uid] += delta; s.callsByUID[uid] == 0 {
		delete(s.callsByUID, uid)
	}
	return s.callsByUID[uid]
}

func (s *server) getPeer(sender dbus.Sender) *peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peers == nil {
		return &peer{closed: true}
	}
	if s.peers[sender] == nil {
		s.peers[sender] = new(peer)
	}
	return s.peers[sender]
}

func (s *server) removePeer(sender dbus.Sender) {
	s.mu.Lock()
	p := s.peers[sender]
	delete(s.peers, sender)
	s.mu.Unlock()
	if p != nil {
		go func() {
			p.close() // it waits for a call in progress
			// godbus never sends a reply whose memfd has just been closed.
			s.public.RemoveSender(string(sender))
			s.private.RemoveSender(string(sender))
		}()
	}
}

// identify asks the bus for the connection's credentials, once.
func (p *peer) identify(conn *dbus.Conn, sender dbus.Sender, slots chan struct{}) error {
	if p.closed {
		return errDisconnected
	}
	if p.identified {
		return nil
	}
	slots <- struct{}{} // each is released within identifyTimeout
	defer func() { <-slots }()
	ctx, cancel := context.WithTimeout(context.Background(), identifyTimeout)
	defer cancel()
	// GetConnectionCredentials would take one call, but dbus-daemon 1.16 and
	// dbus-broker attach a descriptor (ProcessFD) to its reply, for which the
	// daemon has no use and which a security module may deny.
	var uid, pid uint32
	uidCall := conn.BusObject().GoWithContext(ctx, api.BusDriver+".GetConnectionUnixUser", 0, nil, sender)
	pidCall := conn.BusObject().GoWithContext(ctx, api.BusDriver+".GetConnectionUnixProcessID", 0, nil, sender)
	if err := errors.Join((<-uidCall.Done).Store(&uid), (<-pidCall.Done).Store(&pid)); err != nil {
		return fmt.Errorf("identify the caller: %w", err)
	}
	if pid == 0 {
		return errors.New("identify the caller: the bus returned pid 0")
	}
	p.uid, p.pid, p.identified = uid, pid, true
	return nil
}

// isPrivileged is true of root, and of the daemon's own user, who could stop it
// or edit its store anyway. On an installed system those are the same.
func (p *peer) isPrivileged() bool { return p.uid == 0 || int(p.uid) == os.Geteuid() }

// lookupCaller completes request with the peer's credentials, and asks logind about it.
func (s *server) lookupCaller(p *peer, request logind.Request) policy.Caller {
	request.UID, request.PID, request.Privileged = p.uid, p.pid, p.isPrivileged()
	caller, err := s.logind.LookupCaller(request)
	if err != nil {
		// The call goes on, so that second factors work while logind does not.
		s.log.Warn("seat unknown", "reason", err)
	}
	return caller
}

func (p *peer) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	if p.attempt != nil {
		p.attempt.End()
	}
	if p.memfd != nil {
		p.memfd.close()
	}
}
