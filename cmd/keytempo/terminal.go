package main

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"keytempo/cmd/internal/cli"
)

// A colour is for standard output. It never carries information that the text lacks.
type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

func (c colour) colourise(text string) string {
	if !cli.SupportsEscapeCodes(unix.Stdout) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// formatProgressBar returns a bar that is filled by the fraction done/total.
func formatProgressBar(done, total uint32) string {
	const width = 20
	filled := int(width * uint64(done) / uint64(max(total, done, 1)))
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", width-filled) + "]"
}

// confirm prints question and returns true only for "y" or "yes". End of input gives
// false.
func confirm(c *cobra.Command, answers *bufio.Scanner, question string) bool {
	c.PrintErr(question + " [y/N] ")
	if !answers.Scan() {
		c.PrintErrln()
	}
	answer := strings.ToLower(strings.TrimSpace(answers.Text()))
	return answer == "y" || answer == "yes"
}

func isInputTerminal() bool {
	_, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	return err == nil
}

// disableEcho turns terminal echo off until restore is called or a signal terminates the
// program.
func disableEcho() (restore func(), err error) {
	before, notTerminal := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	if notTerminal != nil {
		return func() {}, nil //nolint:nilerr // a pipe has no echo
	}
	restore = func() { _ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETSF, before) } // TCSETSF discards a partly typed password
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	signal.Ignore(unix.SIGTSTP) // the shell would turn echo back on
	go func() {
		<-signals
		restore()
		fmt.Fprintln(os.Stderr)
		os.Exit(cli.ExitInterrupted)
	}()
	hidden := *before
	hidden.Lflag &^= unix.ECHO
	return restore, unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, &hidden)
}
