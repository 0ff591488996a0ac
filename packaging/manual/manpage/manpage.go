// Package manpage generates man pages: one for a cobra command and all of its
// subcommands, and roff for plain text.
package manpage

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// pageDate is fixed, so that builds are reproducible.
var pageDate = time.Date(2027, time.January, 5, 0, 0, 0, 0, time.UTC)

// Write writes command's man page. cobra/doc generates one page per command; Write
// includes each subcommand's as a subsection. It rewrites the commands' help texts
// as Markdown, so they are unfit for --help afterwards.
func Write(output io.Writer, command *cobra.Command) error {
	subcommands := listSubcommands(command)
	page, err := generatePage(command)
	if err != nil {
		return err
	}
	if len(subcommands) > 0 {
		page += ".SH COMMANDS\n"
	}
	for _, subcommand := range subcommands {
		subpage, err := generatePage(subcommand)
		if err != nil {
			return err
		}
		_, body, found := strings.Cut(subpage, ".SH SYNOPSIS\n")
		if !found {
			return fmt.Errorf("generate man page: %s has no SYNOPSIS section", subcommand.CommandPath())
		}
		name := strings.TrimPrefix(subcommand.CommandPath(), command.CommandPath()+" ")
		page += ".SS " + name + "\n" + sectionHeading.ReplaceAllString(strings.Replace(body, ".SH DESCRIPTION", ".PP", 1), "")
	}
	page += ".SH SEE ALSO\n"
	if command.HasParent() {
		page += ".BR " + command.Root().Name() + " (1)\n"
	} else {
		page += ".BR keytempo.toml (5),\n.BR keytempod (8),\n.BR pam_keytempo (8)\n"
	}
	// roff prints empty lines, which md2man puts between its requests.
	_, err = io.WriteString(output, glyphEscaper.Replace(emptyLinesBeforeRequest.ReplaceAllString(page, "\n.")))
	return err
}

var (
	sectionHeading          = regexp.MustCompile(`(?m)^\.SH .*\n`)
	emptyLinesBeforeRequest = regexp.MustCompile(`\n\n+\.`)
	flagEntry               = regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*\\fP)="?(.*?)"?\n\t`)
	markdownSyntax          = regexp.MustCompile("[\\\\`*_<>\\[\\]#&|~]")
)

// listSubcommands returns all descendants, depth first, in the order of --help.
func listSubcommands(command *cobra.Command) (descendants []*cobra.Command) {
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			descendants = slices.Concat(descendants, []*cobra.Command{child}, listSubcommands(child))
		}
	}
	return descendants
}

// generatePage returns cobra/doc's page without its SEE ALSO section, which refers
// to per-command pages that are not installed.
func generatePage(command *cobra.Command) (string, error) {
	command.Long, command.DisableAutoGenTag = convertToMarkdown(command.Long), true
	command.InitDefaultHelpFlag()
	command.Flags().VisitAll(prepareFlag)
	var page strings.Builder
	header := &doc.GenManHeader{Date: &pageDate, Source: command.Root().Name(), Manual: "User Commands"}
	if err := doc.GenMan(command, header, &page); err != nil {
		return "", fmt.Errorf("generate man page of %s: %w", command.CommandPath(), err)
	}
	text, _, _ := strings.Cut(page.String(), ".SH SEE ALSO\n")
	text = flagEntry.ReplaceAllString(text, ".TP\n$1 \\fI$2\\fP\n")
	return strings.ReplaceAll(text, "\n.EX\n", "\n.PP\n.EX\n"), nil
}

// prepareFlag makes cobra/doc print the flag's placeholder, where it would print the
// default, and moves the default into the description.
func prepareFlag(flag *pflag.Flag) {
	flag.Hidden = flag.Hidden || flag.Name == "help"
	placeholder, usage := pflag.UnquoteUsage(flag)
	if !slices.Contains([]string{"", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	flag.DefValue, flag.NoOptDefVal, flag.Usage = placeholder, "", convertToMarkdown(usage)
}

// convertToMarkdown protects plain text from cobra/doc, which parses it as Markdown.
func convertToMarkdown(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		if isPreformatted(paragraph) {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		} else {
			paragraphs[i] = markdownSyntax.ReplaceAllString(paragraph, `\$0`)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}
