package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
)

// requireOneUser accepts exactly one argument, a user name.
func requireOneUser(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one user")
	}
	return nil
}

// resolveUser returns args[0] or else the current user, which under sudo is SUDO_USER.
func resolveUser(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	self, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("find your user name: %w", err)
	}
	if self.Uid == "0" {
		return cmp.Or(os.Getenv("SUDO_USER"), self.Username), nil
	}
	return self.Username, nil
}

// listGroupMembers returns the members of groups, which are names or GIDs.
func listGroupMembers(groups ...string) (members []string) {
	for _, group := range getent("group", groups...) {
		members = append(members, strings.FieldsFunc(group[len(group)-1], func(r rune) bool { return r == ',' })...)
	}
	return members
}

// getent returns the fields of those entries that exist. os/user has neither
// hashes nor a group's members.
func getent(database string, keys ...string) (entries [][]string) {
	output, _ := exec.Command("getent", append([]string{database}, keys...)...).Output() //nolint:gosec // the arguments are constants
	for line := range strings.Lines(string(output)) {
		entries = append(entries, strings.Split(strings.TrimSpace(line), ":"))
	}
	return entries
}
