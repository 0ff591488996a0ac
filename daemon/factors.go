package daemon

// This file has the commands that an owner can run without root.

import (
	"fmt"
	"os"
	"time"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/credential"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

var (
	errTOTPThrottled = fmt.Errorf("%w: %w", api.ErrLimitExceeded, policy.CauseTOTPThrottled)
	errNoGrant       = fmt.Errorf("%w: it takes root, or a matching login at this seat in the last %.0f minutes", api.ErrNoGrant, policy.GrantTTL.Minutes())
	errNoEnrolment   = fmt.Errorf("%w: it takes root or, for an enforced account, a second factor in this session in the last %.0f minutes",
		api.ErrNoGrant, policy.GrantTTL.Minutes())
	errNoPendingTOTP = fmt.Errorf("%w: no new secret is waiting for a code", api.ErrInvalidState)
)

// runAuthorized redeems factorText if policy requires a second factor of caller for
// change, runs edit, and writes the record. If edit fails, nothing is spent.
func (d *Daemon) runAuthorized(id store.AccountID, caller policy.Caller, factorText string, change policy.Change,
	edit func(*account.Account, *store.Record) error,
) error {
	return d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		now, enforced := d.clock.Now(), acc.IsEnforced()
		needsFactor, err := policy.AuthorizeChange(caller, enforced, record.State, len(record.CodeHashes), change, now)
		if err != nil {
			return err
		}
		var factor credential.Factor
		if needsFactor {
			if !enforced && record.TOTPSecret == "" {
				return errNoGrant
			}
			if factor = credential.CheckBareFactor(record, factorText, now); !factor.IsValid() {
				return rejectFactor(acc, record, factor, now)
			}
			factor.RemoveCode(&record)
			record.State = policy.RedeemCommandFactor(record.State, caller, factor.TOTP, now)
		}
		if err := edit(acc, &record); err != nil {
			return err
		}
		if factor.RecoveryCode {
			d.log.Warn("notice", "user", id.Name, "reason", policy.CauseRecoveryCode)
		}
		return acc.WriteRecord(record)
	})
}

// rejectFactor counts a wrong TOTP code, and returns the error for an invalid factor.
func rejectFactor(acc *account.Account, record store.Record, factor credential.Factor, now time.Time) error {
	if factor.TOTP.Outcome != policy.TOTPAbsent {
		record.State.TOTP = record.State.TOTP.Record(factor.TOTP, now)
		acc.SaveRecord(record, policy.PersistSync)
	}
	if factor.TOTP.Outcome == policy.TOTPThrottled {
		return errTOTPThrottled
	}
	return api.ErrWrongCode
}

// PrepareCodes makes new recovery codes for an enforced account. The old ones work
// until ActivateCodes, so that a failure to show the new ones locks nobody out.
func (d *Daemon) PrepareCodes(id store.AccountID, caller policy.Caller, factor string) (codes []string, err error) {
	err = d.runAuthorized(id, caller, factor, policy.ChangeCodes, func(acc *account.Account, record *store.Record) error {
		pending := *record
		codes = pending.IssueCodes()
		acc.PendingCodeHashes = pending.CodeHashes
		return nil
	})
	return codes, err
}

// ActivateCodes replaces the recovery codes with the prepared ones. code is one of
// those, and is not spent.
func (d *Daemon) ActivateCodes(id store.AccountID, code string) error {
	return d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		if record.CodeHashes = acc.PendingCodeHashes; record.FindBareCode(code) < 0 {
			return api.ErrWrongCode
		}
		acc.PendingCodeHashes = nil
		return d.logCommand(acc.WriteRecord(record), "new codes", id)
	})
}

// Pause lets the password alone in for dayCount days. Zero ends a pause.
func (d *Daemon) Pause(id store.AccountID, caller policy.Caller, factor string, dayCount uint32) error {
	change, until, err := policy.PlanPause(dayCount, d.clock.Now())
	if err == nil {
		err = d.runAuthorized(id, caller, factor, change, func(_ *account.Account, record *store.Record) error {
			record.State.PausedUntil, record.State.LateAttemptCount = until, 0
			return nil
		})
	}
	if err == nil {
		d.log.Warn("paused", "user", id.Name, "days", dayCount)
	}
	return err
}

// PrepareTOTP makes a new TOTP secret, which takes effect at ActivateTOTP.
func (d *Daemon) PrepareTOTP(id store.AccountID, caller policy.Caller, factor string) (setup api.TOTPSetup, err error) {
	host, _ := os.Hostname() // it only labels the entry in the app
	err = d.runAuthorized(id, caller, factor, policy.ChangeTOTP, func(acc *account.Account, _ *store.Record) (err error) {
		setup, err = credential.GenerateSecret(id.Name + "@" + host)
		acc.PendingTOTP = account.PendingTOTP{Secret: setup.Secret, UID: caller.UID, Time: d.clock.Now()}
		return err
	})
	return setup, err
}

// ActivateTOTP stores the secret that was prepared for callerUID, and uses up code.
func (d *Daemon) ActivateTOTP(id store.AccountID, callerUID uint32, code string) error {
	return d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		pending, now := acc.PendingTOTP, d.clock.Now()
		if pending.Secret == "" || pending.UID != callerUID || now.Sub(pending.Time).Abs() > policy.GrantTTL {
			return errNoPendingTOTP
		}
		factor := credential.CheckBareFactor(store.Record{TOTPSecret: pending.Secret}, code, now)
		if !factor.IsValid() {
			return api.ErrWrongCode
		}
		acc.PendingTOTP = account.PendingTOTP{}
		if err := d.setTOTPSecret(acc, &record, pending.Secret); err != nil {
			return err
		}
		record.State.TOTP = record.State.TOTP.Record(factor.TOTP, now)
		return acc.WriteRecord(record)
	})
}

// ImportTOTP sets the TOTP secret, for root.
func (d *Daemon) ImportTOTP(id store.AccountID, text string) error {
	secret, err := credential.ParseSecret(text)
	if err != nil {
		return err
	}
	return d.runAuthorized(id, policy.Caller{Privileged: true}, "", policy.ChangeTOTP, func(acc *account.Account, record *store.Record) error {
		return d.setTOTPSecret(acc, record, secret)
	})
}

// RemoveTOTP removes the TOTP secret, if there is one.
func (d *Daemon) RemoveTOTP(id store.AccountID, caller policy.Caller, factor string) error {
	return d.runAuthorized(id, caller, factor, policy.ChangeTOTP, func(acc *account.Account, record *store.Record) error {
		return d.setTOTPSecret(acc, record, "")
	})
}

func (d *Daemon) setTOTPSecret(acc *account.Account, record *store.Record, secret string) (err error) {
	if secret == record.TOTPSecret {
		return nil
	}
	if record.State, err = policy.PlanTOTPChange(acc.IsEnforced(), record.State, len(record.CodeHashes), secret == "", d.clock.Now()); err != nil {
		return err
	}
	record.TOTPSecret = secret
	d.log.Warn("notice", "user", acc.ID.Name, "reason", "an authenticator was added or removed", "totp", secret != "")
	return nil
}

// PrepareEnrolment notes that the caller's next attempt comes from "keytempo enroll".
func (d *Daemon) PrepareEnrolment(id store.AccountID, caller policy.Caller) error {
	return d.runWithRecord(id, func(acc *account.Account, record store.Record) error {
		now := d.clock.Now()
		if !policy.AuthorizeEnrolment(caller, acc.IsEnforced(), record.State, now) {
			return errNoEnrolment
		}
		acc.Enroller = policy.Enroller{UID: caller.UID, PID: caller.PID, Time: now}
		return nil
	})
}
