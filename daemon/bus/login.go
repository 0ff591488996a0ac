package bus

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
	"keytempo/daemon/logind"
	"keytempo/daemon/policy"
)

// Every exported method of loginMethods is on the bus.
type loginMethods struct{ server *endpoint }

var (
	errNoAttempt       = fmt.Errorf("%w: this connection has no such attempt", api.ErrDenied)
	errSecondAttempt   = fmt.Errorf("%w: a connection makes one attempt", api.ErrInvalidState)
	errNoMemfd         = fmt.Errorf("%w: the attempt began without a memfd", api.ErrInvalidState)
	errPasswordTooLong = fmt.Errorf("%w: the password is too long, over %d bytes", api.ErrLimitExceeded, passwordBufferSize-1)
)

// Begin returns an attempt and its password memfd.
func (m loginMethods) Begin(sender dbus.Sender, user, service, tty string, remote, passwordless, setuid bool) (
	id uint64, enforced bool, memfd dbus.UnixFD, failure *dbus.Error,
) {
	failure = m.server.handleCall(sender, func(p *peer) error {
		err := m.beginAttempt(p, policy.Prompt{User: user, Service: service, TTY: tty, Remote: remote, Passwordless: passwordless}, setuid)
		if err != nil {
			return err
		}
		if p.memfd, err = newPasswordMemfd(); err != nil {
			p.attempt.End()
			return err
		}
		id, enforced, memfd = p.attemptID, p.attempt.Enforced, dbus.UnixFD(p.memfd.fd)
		return nil
	})
	return id, enforced, memfd, failure
}

// BeginWithoutMemfd is Begin for a caller to which a security module denies the memfd.
func (m loginMethods) BeginWithoutMemfd(sender dbus.Sender, user, service, tty string, remote, passwordless, setuid bool) (
	id uint64, enforced bool, failure *dbus.Error,
) {
	failure = m.server.handleCall(sender, func(p *peer) error {
		err := m.beginAttempt(p, policy.Prompt{User: user, Service: service, TTY: tty, Remote: remote, Passwordless: passwordless}, setuid)
		if err == nil {
			id, enforced = p.attemptID, p.attempt.Enforced
		}
		return err
	})
	return id, enforced, failure
}

func (m loginMethods) beginAttempt(p *peer, prompt policy.Prompt, setuid bool) error {
	if p.attempt != nil {
		return errSecondAttempt
	}
	caller := m.server.lookupCaller(p, logind.Request{Setuid: setuid, Service: prompt.Service, TTY: prompt.TTY})
	lookupActiveUID := func() (uint32, bool) { return m.server.logind.LookupActiveUID(caller.Seat) }
	// The id is no secret, as it counts only on this connection. It keeps a module
	// from finishing an attempt that an earlier daemon began.
	p.attemptID = rand.Uint64()
	var err error
	p.attempt, err = m.server.daemon.Begin(caller, prompt, lookupActiveUID)
	return err
}

// Finish verifies the password in the memfd.
func (m loginMethods) Finish(sender dbus.Sender, id uint64) (answer, strip uint32, hint string, failure *dbus.Error) {
	var buffer [passwordBufferSize]byte
	return m.finishAttempt(sender, id, buffer[:], func(p *peer) error {
		if p.memfd == nil {
			return errNoMemfd
		}
		return p.memfd.moveTo(&buffer)
	})
}

// FinishWithPassword is Finish with the memfd's content as an argument.
func (m loginMethods) FinishWithPassword(sender dbus.Sender, id uint64, buffer []byte) (answer, strip uint32, hint string, failure *dbus.Error) {
	return m.finishAttempt(sender, id, buffer, func(*peer) error { return nil })
}

// finishAttempt wipes buffer, which holds the zero-terminated password after fillBuffer.
func (m loginMethods) finishAttempt(sender dbus.Sender, id uint64, buffer []byte, fillBuffer func(*peer) error) (
	answer, strip uint32, hint string, failure *dbus.Error,
) {
	defer clear(buffer)
	failure = m.handleAttemptCall(sender, id, func(p *peer) error {
		err := fillBuffer(p)
		entered, _, terminated := bytes.Cut(buffer[:min(len(buffer), passwordBufferSize)], []byte{0})
		if err == nil && !terminated {
			err = errPasswordTooLong
		}
		if err != nil {
			p.attempt.End()
			return err
		}
		reply, err := p.attempt.Finish(entered)
		answer, strip, hint = uint32(reply.Answer), uint32(reply.StripCount), reply.Hint
		return err
	})
	return answer, strip, hint, failure
}

// Commit reports that the attempt's login succeeded, and may return a line for its user.
func (m loginMethods) Commit(sender dbus.Sender, id uint64, canShow bool) (message string, failure *dbus.Error) {
	failure = m.handleAttemptCall(sender, id, func(p *peer) (err error) {
		message, err = p.attempt.Commit(canShow)
		return err
	})
	return message, failure
}

// Fail reports that the rest of the PAM stack refused the attempt's login.
func (m loginMethods) Fail(sender dbus.Sender, id uint64) *dbus.Error {
	return m.handleAttemptCall(sender, id, func(p *peer) error { return p.attempt.Fail() })
}

func (m loginMethods) handleAttemptCall(sender dbus.Sender, id uint64, method func(*peer) error) *dbus.Error {
	return m.server.handleCall(sender, func(p *peer) error {
		if p.attempt == nil || id != p.attemptID {
			return errNoAttempt
		}
		return method(p)
	})
}
