package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"keytempo/cmd/internal/evalcmd"
)

const evalProgram = "keytempo-eval"

func newEvalCommand() *cobra.Command {
	return evalcmd.New(func(_ *cobra.Command, options evalcmd.Options) error {
		executable, err := os.Executable()
		if err != nil {
			executable = "" // /proc is not mounted, which leaves PATH
		}
		path, err := findEvalProgram(executable)
		if err != nil {
			return err
		}
		// Replacing the process passes on signals, descriptors and the exit status.
		err = unix.Exec(path, append([]string{path}, options.FormatArgs()...), os.Environ())
		return fmt.Errorf("execute %s: %w", path, err)
	})
}

// findEvalProgram looks in the directory of executable first, so that both programs
// come from one build, and then in PATH.
func findEvalProgram(executable string) (string, error) {
	if filepath.IsAbs(executable) {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(executable), evalProgram)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(evalProgram)
	if err != nil {
		return "", fmt.Errorf("eval needs the program %s, in keytempo's own directory or in PATH: %w", evalProgram, err)
	}
	return path, nil
}
