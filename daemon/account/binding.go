package account

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keytempo/daemon/api"
	"keytempo/daemon/store"
)

// A Binding ties a user, as NSS has it now, to an account in the store.
type Binding struct {
	User store.AccountID
	// ID differs from User if an enforced account has the user's uid or name.
	ID       store.AccountID
	Enforced bool
	// Stale is set if ID's uid and name no longer belong together. The user was
	// then renamed or renumbered, or is a new person; the sealed profile tells which.
	Stale bool
	// Confirmed is set with Stale if User is known to be the same person.
	Confirmed bool
}

// IsUnconfirmed reports that User may be another person than ID's.
func (b Binding) IsUnconfirmed() bool { return b.Stale && !b.Confirmed }

// CheckConfirmed fails for an unconfirmed binding, since a command must not give one
// person another's second factors.
func (b Binding) CheckConfirmed() error {
	if !b.IsUnconfirmed() {
		return nil
	}
	return fmt.Errorf("%w: the enforced account %q with uid %d may or may not be this user's; "+
		`the user's next login settles that, and so does "keytempo forget" for that account`, api.ErrInvalidState, b.ID.Name, b.ID.UID)
}

// Resolve looks a name up, and binds its user.
func Resolve(s *store.Store, name string) (Binding, error) {
	user, err := Lookup(name)
	if err != nil {
		return Binding{}, err
	}
	return Bind(s, user), nil
}

// Bind finds the account whose enforcement applies to user. The PAM module
// repeats the rule for when the daemon does not answer.
func Bind(s *store.Store, user store.AccountID) Binding {
	own := Binding{User: user, ID: user, Enforced: s.IsEnforced(user)}
	if user.UID == 0 || own.Enforced && s.HasFiles(user) {
		return own
	}
	enforced, _ := s.ListEnforced() // IsEnforced has failed closed on the same directory
	for _, id := range enforced {
		if id == user || !isRelated(id, user) {
			continue
		}
		current, err := lookupWithTimeout(id.Name)
		// A lookup that fails does not show that the name is gone.
		gone := errors.Is(err, api.ErrNoSuchUser) || err == nil && current.UID != id.UID
		switch {
		case current == user && id.UID == user.UID && s.HasFiles(id): // the directory now spells the name this way
			return Binding{User: user, ID: id, Enforced: true, Stale: true, Confirmed: true}
		case !gone && id.UID == user.UID: // an alias
			return Binding{User: user, ID: id, Enforced: true}
		case (gone || err != nil) && s.HasFiles(id) && !s.IsDistinct(user, id):
			return Binding{User: user, ID: id, Enforced: true, Stale: true, Confirmed: own.Enforced}
		}
	}
	return own
}

func isRelated(a, b store.AccountID) bool { return a.UID == b.UID || strings.EqualFold(a.Name, b.Name) }

// DescribeStale says why NSS no longer has an account's uid and name together. It
// returns "" if it has, and an error if NSS does not answer.
func DescribeStale(id store.AccountID) (string, error) {
	current, err := lookupWithTimeout(id.Name)
	switch {
	case errors.Is(err, api.ErrNoSuchUser):
		return "no user has this name", nil
	case err == nil && current.UID != id.UID:
		return fmt.Sprintf("this name now has uid %d", current.UID), nil
	}
	return "", err
}

// MoveTo gives the account's files and marker to a renamed or renumbered user.
func (a *Account) MoveTo(user store.AccountID) error {
	if err := a.FlushRecord(); err != nil {
		return err
	}
	return a.store.MoveAccount(a.ID, user)
}

// selectAccounts returns a copy of the ids that match.
func selectAccounts(ids []store.AccountID, matches func(store.AccountID) bool) []store.AccountID {
	return slices.DeleteFunc(slices.Clone(ids), func(id store.AccountID) bool { return !matches(id) })
}
