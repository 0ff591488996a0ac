package api

import (
	"errors"
	"fmt"

	"github.com/godbus/dbus/v5"
)

// Errors that keep their identity across the bus.
var (
	// ErrDenied marks a call that its caller may not make.
	ErrDenied = errors.New("permission denied")
	// ErrNoGrant marks a command that needs a recent login in the caller's session. It is an ErrDenied.
	ErrNoGrant = fmt.Errorf("%w", ErrDenied)
	// ErrNothingToDo tells the PAM module to return PAM_IGNORE without prompting.
	ErrNothingToDo = errors.New("nothing to judge or learn")
	// ErrWrongCode is the result for a second factor that is missing, mistyped or used.
	ErrWrongCode = errors.New("that is not one of the latest recovery codes, or an unused authenticator code")
	// ErrNoSuchUser omits the name, because people type passwords at name prompts.
	ErrNoSuchUser = errors.New("no such user")
	// ErrLimitExceeded marks a call that is past a limit of size or rate.
	ErrLimitExceeded = errors.New("limit exceeded")
	// ErrInvalidState marks a call that does not fit its attempt's or account's state.
	ErrInvalidState = errors.New("invalid state")
	// ErrNoMemfd tells the PAM module to begin again without a memfd.
	ErrNoMemfd = errors.New("no password memfd")
)

// ErrUnreachable means that the daemon gave no reply.
var ErrUnreachable = errors.New("keytempod is not answering")

// D-Bus error names.
const (
	ErrorNameDenied        = BusDriver + ".Error.AccessDenied"
	ErrorNameInvalidArgs   = BusDriver + ".Error.InvalidArgs"
	ErrorNameNoGrant       = "org.keytempo.Error.NoGrant"
	ErrorNameNothingToDo   = "org.keytempo.Error.NothingToDo"
	ErrorNameWrongCode     = "org.keytempo.Error.WrongCode"
	ErrorNameNoSuchUser    = "org.keytempo.Error.NoSuchUser"
	ErrorNameLimitExceeded = "org.keytempo.Error.LimitExceeded"
	ErrorNameInvalidState  = "org.keytempo.Error.InvalidState"
	ErrorNameNoMemfd       = "org.keytempo.Error.NoMemfd"
	ErrorNameFailed        = "org.keytempo.Error.Failed"
)

var errorsByName = map[string]error{
	ErrorNameDenied:        ErrDenied,
	ErrorNameNoGrant:       ErrNoGrant,
	ErrorNameNothingToDo:   ErrNothingToDo,
	ErrorNameWrongCode:     ErrWrongCode,
	ErrorNameNoSuchUser:    ErrNoSuchUser,
	ErrorNameLimitExceeded: ErrLimitExceeded,
	ErrorNameInvalidState:  ErrInvalidState,
	ErrorNameNoMemfd:       ErrNoMemfd,
}

// EncodeError returns the D-Bus error for err, or nil for nil.
func EncodeError(err error) *dbus.Error {
	if err == nil {
		return nil
	}
	errorName := ErrorNameFailed
	for name, sentinel := range errorsByName {
		// ErrNoGrant is the more specific of the two that can both match.
		if errors.Is(err, sentinel) && errorName != ErrorNameNoGrant {
			errorName = name
		}
	}
	return dbus.NewError(errorName, []any{err.Error()})
}

// GetErrorName returns the name of a D-Bus error reply, or "" for any other error.
func GetErrorName(err error) string {
	reply, _ := errors.AsType[dbus.Error](err)
	return reply.Name
}

// A remoteError has the daemon's message, and unwraps to the sentinel for its name.
type remoteError struct {
	message  string
	sentinel error
}

func (e remoteError) Error() string { return e.message }
func (e remoteError) Unwrap() error { return e.sentinel }
