package api

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/godbus/dbus/v5"
)

// callTimeout allows for the bus starting the daemon.
const callTimeout = 10 * time.Second

// A Client calls the daemon on the system bus. Each call has a connection of
// its own, so a Client needs no set-up, and may wait for a person in between.
type Client struct{}

// Status describes an account.
func (Client) Status(user string) (AccountStatus, error) {
	var status AccountStatus
	err := call(AccountInterface+".Status", user).Store(&status)
	return status, err
}

// Pause lets the password alone in for so many days. Root needs no code.
func (Client) Pause(user string, days uint32, code string) error {
	return call(AccountInterface+".Pause", user, days, code).Err
}

// PrepareCodes makes new recovery codes, which replace the old ones at ActivateCodes.
// Root needs no second factor.
func (Client) PrepareCodes(user, factor string) ([]string, error) {
	var codes []string
	err := call(AccountInterface+".PrepareCodes", user, factor).Store(&codes)
	return codes, err
}

// ActivateCodes takes one of the prepared codes, and does not spend it.
func (Client) ActivateCodes(user, code string) error {
	return call(AccountInterface+".ActivateCodes", user, code).Err
}

// PrepareTOTP makes a new TOTP secret, which takes effect at ActivateTOTP.
func (Client) PrepareTOTP(user, factor string) (TOTPSetup, error) {
	var setup TOTPSetup
	err := call(AccountInterface+".PrepareTOTP", user, factor).Store(&setup)
	return setup, err
}

// ActivateTOTP takes a current code of the prepared secret.
func (Client) ActivateTOTP(user, code string) error {
	return call(AccountInterface+".ActivateTOTP", user, code).Err
}

// ImportTOTP sets the account's TOTP secret, given in base32.
func (Client) ImportTOTP(user, secret string) error {
	return call(AdminInterface+".ImportTOTP", user, secret).Err
}

// RemoveTOTP removes the account's TOTP secret.
func (Client) RemoveTOTP(user, factor string) error {
	return call(AccountInterface+".RemoveTOTP", user, factor).Err
}

// PrepareEnrolment announces that this process's next attempt is an enrolment.
func (Client) PrepareEnrolment(user string) error {
	return call(AccountInterface+".PrepareEnrolment", user).Err
}

// Unjudged lists the services that have lately gone without keystrokes.
func (Client) Unjudged(user string) ([]string, error) {
	var services []string
	err := call(AdminInterface+".Unjudged", user).Store(&services)
	return services, err
}

// IssueCodes makes new recovery codes for an account that can be enforced.
func (Client) IssueCodes(user string) ([]string, error) {
	var codes []string
	err := call(AdminInterface+".IssueCodes", user).Store(&codes)
	return codes, err
}

// Enforce turns enforcement on, given one of the latest codes.
func (Client) Enforce(user, code string) error {
	return call(AdminInterface+".Enforce", user, code).Err
}

// Unenforce turns enforcement off.
func (Client) Unenforce(user string) error { return call(AdminInterface+".Unenforce", user).Err }

// Reset erases what has been learned.
func (Client) Reset(user string) error { return call(AdminInterface+".Reset", user).Err }

// Statuses describes every account in the store.
func (Client) Statuses() ([]AccountStatus, error) {
	var statuses []AccountStatus
	err := call(AdminInterface + ".Statuses").Store(&statuses)
	return statuses, err
}

// Scores returns how an account's attempts were judged, oldest first.
func (Client) Scores(user string) ([]Score, error) {
	var scores []Score
	err := call(AdminInterface+".Scores", user).Store(&scores)
	return scores, err
}

// Forget erases all that is held under a name, and returns how many accounts that was.
func (Client) Forget(user string) (uint32, error) {
	var erased uint32
	err := call(AdminInterface+".Forget", user).Store(&erased)
	return erased, err
}

func call(method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	conn, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return &dbus.Call{Err: fmt.Errorf("%w: connect to the system bus: %w", ErrUnreachable, err)}
	}
	defer conn.Close()

	result := conn.Object(Name, Path).CallWithContext(ctx, method, 0, args...)
	result.Err = decodeError(result.Err)
	return result
}

// decodeError reverses EncodeError. An error that the daemon did not send is ErrUnreachable.
func decodeError(err error) error {
	_, isFormatError := errors.AsType[dbus.FormatError](err)
	switch name := GetErrorName(err); {
	case err == nil, name == ErrorNameFailed:
		return err
	case isFormatError, name == ErrorNameInvalidArgs:
		return errors.New("the name or code is too long, or is not valid text")
	case name == ErrorNameDenied && os.Geteuid() != 0:
		return fmt.Errorf("%w; run this as root", ErrDenied)
	case name != ErrorNameDenied && errorsByName[name] != nil:
		return remoteError{err.Error(), errorsByName[name]}
	}
	// The daemon denies root nothing, so that denial is from the bus or a security module.
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}
