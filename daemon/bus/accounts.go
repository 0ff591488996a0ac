package bus

import (
	"fmt"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/logind"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

// As with loginMethods, every exported method of these is on the bus.
type (
	accountMethods struct{ server *endpoint }
	adminMethods   struct{ server *endpoint }
)

// callAsOwner admits the account's own uid, and root.
func (m accountMethods) callAsOwner(sender dbus.Sender, user string, command func(*peer, account.Binding) error) *dbus.Error {
	return m.server.handleCall(sender, func(p *peer) error {
		binding, err := m.server.daemon.ResolveAccount(user)
		if err != nil {
			return err
		}
		if !(policy.Caller{UID: p.uid, Privileged: p.isPrivileged()}).MayAccessAccount(binding.User.UID) {
			return fmt.Errorf("%w: only root may ask about another account", api.ErrDenied)
		}
		return command(p, binding)
	})
}

// callWithCaller is callAsOwner for a command that depends on the caller's session.
func (m accountMethods) callWithCaller(sender dbus.Sender, user string, command func(store.AccountID, policy.Caller) error) *dbus.Error {
	return m.callAsOwner(sender, user, func(p *peer, binding account.Binding) error {
		if err := binding.CheckConfirmed(); err != nil {
			return err
		}
		caller := policy.Caller{UID: p.uid, PID: p.pid, Privileged: true}
		if !p.isPrivileged() {
			caller = m.server.lookupCaller(p, logind.Request{})
		}
		return command(binding.ID, caller)
	})
}

// Status describes an account.
func (m accountMethods) Status(sender dbus.Sender, user string) (status api.AccountStatus, failure *dbus.Error) {
	failure = m.callAsOwner(sender, user, func(_ *peer, binding account.Binding) (err error) {
		status, err = m.server.daemon.GetBoundStatus(binding)
		return err
	})
	return status, failure
}

// PrepareCodes makes new recovery codes. It costs the owner a second factor.
func (m accountMethods) PrepareCodes(sender dbus.Sender, user, factor string) (codes []string, failure *dbus.Error) {
	failure = m.callWithCaller(sender, user, func(id store.AccountID, caller policy.Caller) (err error) {
		codes, err = m.server.daemon.PrepareCodes(id, caller, factor)
		return err
	})
	return codes, failure
}

// ActivateCodes replaces the recovery codes with the prepared ones, given one of those.
func (m accountMethods) ActivateCodes(sender dbus.Sender, user, code string) *dbus.Error {
	return m.callAsOwner(sender, user, func(_ *peer, binding account.Binding) error { return m.server.daemon.ActivateCodes(binding.ID, code) })
}

// RenewCodes is PrepareCodes and ActivateCodes in one call.
func (m accountMethods) RenewCodes(sender dbus.Sender, user, factor string) (codes []string, failure *dbus.Error) {
	if codes, failure = m.PrepareCodes(sender, user, factor); failure != nil {
		return nil, failure
	}
	return codes, m.ActivateCodes(sender, user, codes[0])
}

// Pause lets the password alone in for the given number of days. It costs the owner a second factor.
func (m accountMethods) Pause(sender dbus.Sender, user string, days uint32, factor string) *dbus.Error {
	return m.callWithCaller(sender, user, func(id store.AccountID, caller policy.Caller) error {
		return m.server.daemon.Pause(id, caller, factor, days)
	})
}

// PrepareTOTP makes a new TOTP secret.
func (m accountMethods) PrepareTOTP(sender dbus.Sender, user, factor string) (setup api.TOTPSetup, failure *dbus.Error) {
	failure = m.callWithCaller(sender, user, func(id store.AccountID, caller policy.Caller) (err error) {
		setup, err = m.server.daemon.PrepareTOTP(id, caller, factor)
		return err
	})
	return setup, failure
}

// ActivateTOTP stores the prepared secret, given a current code of it.
func (m accountMethods) ActivateTOTP(sender dbus.Sender, user, code string) *dbus.Error {
	return m.callAsOwner(sender, user, func(p *peer, binding account.Binding) error {
		return m.server.daemon.ActivateTOTP(binding.ID, p.uid, code)
	})
}

// RemoveTOTP removes the TOTP secret.
func (m accountMethods) RemoveTOTP(sender dbus.Sender, user, factor string) *dbus.Error {
	return m.callWithCaller(sender, user, func(id store.AccountID, caller policy.Caller) error {
		return m.server.daemon.RemoveTOTP(id, caller, factor)
	})
}

// PrepareEnrolment announces that the caller's next attempt is an enrolment.
func (m accountMethods) PrepareEnrolment(sender dbus.Sender, user string) *dbus.Error {
	return m.callWithCaller(sender, user, m.server.daemon.PrepareEnrolment)
}

// callAsRoot repeats the bus policy's check, in case the policy is wrong.
func (m adminMethods) callAsRoot(sender dbus.Sender, command func() error) *dbus.Error {
	return m.server.handleCall(sender, func(p *peer) error {
		if !p.isPrivileged() {
			return fmt.Errorf("%w: only root may change an account or see its scores", api.ErrDenied)
		}
		return command()
	})
}

func (m adminMethods) callAsRootOnAccount(sender dbus.Sender, user string, command func(store.AccountID) error) *dbus.Error {
	return m.callAsRoot(sender, func() error {
		binding, err := m.server.daemon.ResolveAccount(user)
		if err == nil {
			err = binding.CheckConfirmed()
		}
		if err != nil {
			return err
		}
		return command(binding.ID)
	})
}

// Unjudged lists the services that enforcement would break.
func (m adminMethods) Unjudged(sender dbus.Sender, user string) (services []string, failure *dbus.Error) {
	failure = m.callAsRootOnAccount(sender, user, func(id store.AccountID) (err error) {
		services, err = m.server.daemon.ListUnscoredServices(id)
		return err
	})
	return services, failure
}

// IssueCodes makes new recovery codes for an account that can be enforced.
func (m adminMethods) IssueCodes(sender dbus.Sender, user string) (codes []string, failure *dbus.Error) {
	failure = m.callAsRootOnAccount(sender, user, func(id store.AccountID) (err error) {
		codes, err = m.server.daemon.IssueCodes(id)
		return err
	})
	return codes, failure
}

// Enforce takes one of those codes as proof that they were kept.
func (m adminMethods) Enforce(sender dbus.Sender, user, code string) *dbus.Error {
	return m.callAsRootOnAccount(sender, user, func(id store.AccountID) error { return m.server.daemon.Enforce(id, code) })
}

// ImportTOTP sets the TOTP secret.
func (m adminMethods) ImportTOTP(sender dbus.Sender, user, secret string) *dbus.Error {
	return m.callAsRootOnAccount(sender, user, func(id store.AccountID) error { return m.server.daemon.ImportTOTP(id, secret) })
}

// Unenforce removes the account's marker.
func (m adminMethods) Unenforce(sender dbus.Sender, user string) *dbus.Error {
	return m.callAsRoot(sender, func() error { return m.server.daemon.Unenforce(user) })
}

// Reset erases what has been learned.
func (m adminMethods) Reset(sender dbus.Sender, user string) *dbus.Error {
	return m.callAsRootOnAccount(sender, user, m.server.daemon.Reset)
}

// Statuses describes every account in the store.
func (m adminMethods) Statuses(sender dbus.Sender) (statuses []api.AccountStatus, failure *dbus.Error) {
	failure = m.callAsRoot(sender, func() (err error) {
		statuses, err = m.server.daemon.ListStatuses()
		return err
	})
	return statuses, failure
}

// Scores returns how an account's attempts were judged.
func (m adminMethods) Scores(sender dbus.Sender, user string) (scores []api.Score, failure *dbus.Error) {
	failure = m.callAsRootOnAccount(sender, user, func(id store.AccountID) (err error) {
		scores, err = m.server.daemon.ListScores(id)
		return err
	})
	return scores, failure
}

// Forget erases all that is held under a name, whose user may be gone.
func (m adminMethods) Forget(sender dbus.Sender, user string) (erasedCount uint32, failure *dbus.Error) {
	failure = m.callAsRoot(sender, func() (err error) {
		erasedCount, err = m.server.daemon.Forget(user)
		return err
	})
	return erasedCount, failure
}
