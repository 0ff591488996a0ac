// Keytempo-eval measures error rates on recorded typing and plots them. It is a
// separate program, run by "keytempo eval", so that keytempo, which runs under
// sudo, links no plotting code.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"keytempo/cmd/internal/cli"
	"keytempo/cmd/internal/evalcmd"
	"keytempo/eval/experiment"
	"keytempo/eval/parallel"
)

func main() {
	// A parent command makes help and errors name "keytempo eval".
	root := &cobra.Command{Use: "keytempo"}
	root.AddCommand(evalcmd.New(runExperiments))
	root.SetArgs(append([]string{"eval"}, os.Args[1:]...))
	os.Exit(cli.Execute(root, cli.MapError))
}

func runExperiments(c *cobra.Command, options evalcmd.Options) error {
	return printOutcomes(c.OutOrStdout(), &experiment.Plan{
		Experiments:   experiment.Select(options.Experiments),
		Files:         options.Files,
		PlotDirectory: options.PlotDirectory,
		Progress:      parallel.NewProgress(os.Stderr, cli.SupportsEscapeCodes(unix.Stderr)),
	}, options.JSON)
}

// printOutcomes prints text as each experiment ends, or JSON after the last.
func printOutcomes(output io.Writer, plan *experiment.Plan, asJSON bool) error {
	var outcomes []*experiment.Outcome
	ran := false
	for outcome, err := range plan.Run() {
		if err == nil && !asJSON {
			_, err = io.WriteString(output, cli.SanitizeText(outcome.String())) // it contains file names
		}
		if err != nil {
			return err
		}
		outcomes, ran = append(outcomes, outcome), ran || outcome.Skipped == ""
	}
	if asJSON {
		encoder := json.NewEncoder(output)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(outcomes); err != nil {
			return err
		}
	}
	if !ran {
		return errors.New("no experiment applies to these files")
	}
	return nil
}
