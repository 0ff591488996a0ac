//go:build manual

package main

import (
	"github.com/spf13/cobra"

	"keytempo/packaging/manual/manpage"
)

// The Makefile builds with the tag "manual" to generate the man pages. The installed
// program has neither this command nor the Markdown converter behind it.
func init() {
	buildOnlyCommands = append(buildOnlyCommands, &cobra.Command{
		Use:    "manual [COMMAND]",
		Hidden: true,
		RunE: func(c *cobra.Command, args []string) error {
			command, _, err := c.Root().Find(args)
			if err != nil {
				return err
			}
			return manpage.Write(c.OutOrStdout(), command)
		},
	})
}
