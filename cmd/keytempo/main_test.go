package main

import (
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"keytempo/cmd/internal/cli"
)

func TestQuotedNameSurvivesShellParsing(t *testing.T) {
	for _, name := range []string{"alice", "", "o'brien", `CORP\alice`, `"al" $(echo ice)`, "al\x1b[2J'$(echo ice)\"\n", "\xffalice"} {
		text := quoteName(name)
		got, err := exec.Command("bash", "-c", "printf %s "+text).Output()
		if err != nil || string(got) != name || strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("%q is shown as %q, which a shell reads as %q: %v", name, text, got, err)
		}
	}
}

func TestFilePermissionErrorGivesExitDenied(t *testing.T) {
	err := fmt.Errorf("cannot unenforce alice: %w", &fs.PathError{Op: "unlinkat", Path: "marker", Err: syscall.EACCES})
	if got := mapErrorToExitStatus(err); got != cli.ExitDenied {
		t.Errorf("exit status %d", got)
	}
}
