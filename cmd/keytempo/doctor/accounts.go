package doctor

import (
	"fmt"

	"keytempo/daemon/account"
	"keytempo/daemon/store"
)

func (c *checker) checkAccounts() string {
	state := store.New(c.joinRoot(store.DefaultDir))
	for _, id := range state.ListLost() {
		c.addFinding(Problem, fmt.Sprintf("%q was enforced, but the store has lost it, so its password alone logs in", id.Name),
			fmt.Sprintf("restore %s from a backup, or run keytempo unenforce for it and let it learn again", store.DefaultDir))
	}
	if c.Root != "/" { // NSS describes only this machine's users
		return "no enforced account is missing from the store"
	}
	enforced, _ := state.ListEnforced() // checkFiles reports a store that cannot be read
	for _, id := range enforced {
		reason, err := account.DescribeStale(id)
		if err != nil {
			c.addFinding(Warning, "cannot check for stale accounts: "+err.Error(), "check the user directory, and run doctor again")
			break
		}
		if reason != "" {
			c.addFinding(Warning, fmt.Sprintf("the enforced account %q with uid %d is stale: %s", id.Name, id.UID, reason),
				"after a rename or a new uid, the user's next login moves it; if the user is gone, run keytempo forget for that name")
		}
	}
	return "every enforced account is in the store, and has a user"
}
