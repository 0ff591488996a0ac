// Package credential splits what was entered at a prompt into a password and a
// second factor, and checks both against an account's files. It changes nothing.
package credential

import (
	"crypto/sha256"
	"strings"
	"time"

	"keytempo/daemon/account"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
)

// A Factor is the second factor that was offered. The zero value is none.
type Factor struct {
	TOTP         policy.TOTPResult
	RecoveryCode bool
	codeIndex    int
}

// IsValid reports an unspent recovery code or an accepted TOTP code.
func (f Factor) IsValid() bool { return f.RecoveryCode || f.TOTP.Outcome == policy.TOTPAccepted }

// RemoveCode takes a recovery code out of record. Policy keeps the state of TOTP.
func (f Factor) RemoveCode(record *store.Record) {
	if f.RecoveryCode {
		record.RemoveCode(f.codeIndex)
	}
}

// CheckBareFactor checks a second factor that a command was given on its own.
func CheckBareFactor(record store.Record, text string, now time.Time) Factor {
	if index := record.FindBareCode(text); index >= 0 {
		return Factor{RecoveryCode: true, codeIndex: index}
	}
	digits := []byte(strings.ReplaceAll(text, " ", "")) // apps show "123 456"
	if record.TOTPSecret == "" || len(digits) != totpDigitCount || findDigits(digits) == nil {
		return Factor{}
	}
	return Factor{TOTP: record.State.TOTP.CheckCode(policy.ScopeCommand, FindSteps(record.TOTPSecret, digits, now), now)}
}

// A Result is what an entry turned out to hold. The caller must wipe Key and Entries.
type Result struct {
	Password []byte // a prefix of what was entered
	Factor   Factor
	Key      kdf.Key
	Entries  account.Entries
	ReadErr  error // from opening the entries
}

// A Checker checks entries against one account.
type Checker struct {
	Account *account.Account
	Record  store.Record
	Deriver *kdf.Deriver
	Now     time.Time
}

// CheckPassword takes all of entered as the password.
func (c Checker) CheckPassword(entered []byte) Result {
	r := Result{Password: entered, Key: c.Deriver.DeriveKey(entered, c.Record.KDF)}
	r.Entries, r.ReadErr = c.Account.OpenEntries(r.Key)
	return r
}

// CheckPasswordAndFactor looks for a second factor at the end of entered. If entered
// ends in six digits, only a known password with an accepted code, or a known password
// alone, costs one key derivation. All else costs two, so that the time does not
// show whether the digits were a valid code.
func (c Checker) CheckPasswordAndFactor(entered []byte) Result {
	if index, size := c.Record.FindCode(entered); index >= 0 {
		r := c.CheckPassword(entered[:len(entered)-size])
		r.Factor = Factor{RecoveryCode: true, codeIndex: index}
		return r
	}
	digits := findDigits(entered)
	if digits == nil || c.Record.TOTPSecret == "" {
		return c.CheckPassword(entered)
	}

	steps := FindSteps(c.Record.TOTPSecret, digits, c.Now)
	if steps == nil {
		r := c.CheckPassword(entered)
		if r.Entries.IsOpen() {
			return r
		}
		r.Key.Wipe()
	}
	r := c.CheckPassword(entered[:len(entered)-len(digits)])
	scope := policy.ResolveLoginScope(r.Entries.Profile != nil, r.Entries.Candidate != nil, sha256.Sum256(r.Key.Secret[:])[0])
	r.Factor.TOTP = c.Record.State.TOTP.CheckCode(scope, steps, c.Now)
	if steps != nil && (!r.Factor.IsValid() || !r.Entries.IsOpen()) {
		whole := c.CheckPassword(entered)
		whole.Key.Wipe()
		whole.Entries.Wipe()
	}
	return r
}
