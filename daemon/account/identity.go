package account

import (
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/store"
)

// lookupTimeout bounds a wait for NSS that must not hold up a command or a login, which a directory can block for minutes.
const lookupTimeout = 2 * time.Second

var errLookupFailed = errors.New("the user database did not answer")

// Lookup finds an account through NSS, under its canonical name.
func Lookup(name string) (store.AccountID, error) {
	u, err := user.Lookup(name)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		return store.AccountID{}, api.ErrNoSuchUser
	}
	if err != nil {
		return store.AccountID{}, errLookupFailed // err holds the name, which may be a mistyped password
	}
	uid, err := strconv.ParseUint(u.Uid, 10, 32)
	if err != nil {
		return store.AccountID{}, fmt.Errorf("parse a user's uid: %w", err)
	}
	return store.NewAccountID(uint32(uid), u.Username)
}

func lookupWithTimeout(name string) (store.AccountID, error) {
	type result struct {
		id  store.AccountID
		err error
	}
	done := make(chan result, 1)
	go func() {
		id, err := Lookup(name)
		done <- result{id, err}
	}()
	select {
	case r := <-done:
		return r.id, r.err
	case <-time.After(lookupTimeout):
		return store.AccountID{}, errLookupFailed
	}
}

// FindEnforced returns the enforced or lost accounts that name refers to, whatever
// state NSS is in. In rescue mode a directory's users are unknown, and a rescue
// system has uids of its own, so the names in the store count too.
func FindEnforced(s *store.Store, name string) ([]store.AccountID, error) {
	enforced, err := s.ListEnforced()
	if err != nil {
		return nil, err
	}
	current, lookupErr := lookupWithTimeout(name)
	enforced = append(enforced, s.ListLost()...)
	bound := current
	if lookupErr == nil {
		bound = Bind(s, current).ID
	}
	found := selectAccounts(enforced, func(id store.AccountID) bool { return id.Name == name || id.Name == current.Name || id == bound })
	if len(found) > 0 || lookupErr == nil {
		return found, nil
	}
	if stored, _ := s.ListAccounts(); slices.ContainsFunc(stored, func(id store.AccountID) bool { return id.Name == name }) {
		return nil, nil // known, and not enforced
	}

	// A directory may accept another letter case, or a name without its domain.
	found = selectAccounts(enforced, func(id store.AccountID) bool {
		shortName, _, _ := strings.Cut(id.Name, "@")
		return strings.EqualFold(id.Name, name) || strings.EqualFold(shortName, name)
	})
	if len(found) > 1 {
		return nil, fmt.Errorf("%w, and the name fits both %q and %q", lookupErr, found[0].Name, found[1].Name)
	}
	if len(found) == 1 {
		return found, nil
	}
	return nil, lookupErr
}

// FindStored returns the accounts in the store that have name or its canonical
// form, with any uid. The user need not exist.
func FindStored(s *store.Store, name string) ([]store.AccountID, error) {
	stored, err := s.ListAccounts()
	if err != nil {
		return nil, err
	}
	current, lookupErr := Lookup(name)
	stored = selectAccounts(append(stored, s.ListLost()...), func(id store.AccountID) bool { return id.Name == name || id.Name == current.Name })
	if len(stored) == 0 && !errors.Is(lookupErr, api.ErrNoSuchUser) {
		return nil, lookupErr // the store may know the user by another spelling
	}
	return stored, nil
}
