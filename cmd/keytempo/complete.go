package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// registerUserCompletion makes each command with a USER argument complete user names
// instead of files.
func registerUserCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		switch {
		case strings.Contains(command.Use, "USER"):
			command.ValidArgsFunction = completeUserNames
		case !strings.Contains(command.Use, "FILE"):
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

// completeUserNames omits names with shell metacharacters.
func completeUserNames(_ *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, entry := range getent("passwd") {
			if name := entry[0]; strings.HasPrefix(name, prefix) && plainName.MatchString(name) {
				names = append(names, name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
