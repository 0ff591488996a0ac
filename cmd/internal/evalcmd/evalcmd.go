// Package evalcmd defines the command line of "keytempo eval" and keytempo-eval.
// It imports no experiment, so keytempo has the flags, help and completion without
// linking the plotting code.
package evalcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Options are the parsed arguments.
type Options struct {
	Files         []string
	Experiments   []string // empty for all
	PlotDirectory string   // empty for no plots
	JSON          bool
}

// FormatArgs returns arguments that parse to the same options.
func (o Options) FormatArgs() []string {
	return append([]string{
		fmt.Sprintf("--json=%t", o.JSON), "--plots=" + o.PlotDirectory, "--only=" + strings.Join(o.Experiments, ","), "--",
	}, o.Files...)
}

var experiments = []struct{ name, description string }{
	{"detector", "keytempo's own detector, its parts, and two published ones"},
	{"intruders", "what someone with the password gets before lock-out"},
	{"sound", "what loudness adds, and what false sound gets an intruder"},
	{"mibe", "five published detectors, alone and as mini-batch ensembles"},
	{"sp-som", "self-organising maps on two modalities, under drift and noise"},
}

// ListExperiments returns the names that --only accepts.
func ListExperiments() (names []string) {
	for _, e := range experiments {
		names = append(names, e.name)
	}
	return names
}

// New returns the eval command, which calls run with validated options.
func New(run func(*cobra.Command, Options) error) *cobra.Command {
	var options Options
	command := &cobra.Command{
		Use:   "eval [flags] FILE...",
		Short: "Measure error rates on recorded typing",
		Long:  formatHelp(),
		Example: `  keytempo eval --only mibe DSL-StrongPasswordData.csv
  keytempo eval --json --plots pictures keystroke100.jsonl`,
		Args: func(_ *cobra.Command, files []string) error {
			options.Files = files
			return options.validate()
		},
		RunE: func(c *cobra.Command, _ []string) error { return run(c, options) },
	}
	command.Flags().BoolVar(&options.JSON, "json", false, "print one JSON array of outcomes, with figures unrounded")
	command.Flags().StringVar(&options.PlotDirectory, "plots", "", "save pictures as PNG files in `DIR`")
	command.Flags().StringSliceVar(&options.Experiments, "only", nil, "run only the experiments in `NAME,...`")
	return command
}

func (o Options) validate() error {
	if len(o.Files) == 0 {
		return errors.New("name at least one file of typings")
	}
	known := ListExperiments()
	for _, name := range o.Experiments {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no experiment is called %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func formatHelp() string {
	var help strings.Builder
	help.WriteString(`Eval runs every experiment that applies to each file, and says why any other
does not. It needs no root or daemon, and gives the same figures on every run.

A file is the CMU benchmark as published (DSL-StrongPasswordData, .csv or .txt)
or JSON Lines: one typing a line, each typist's in time order, in milliseconds.

  {"typist":"a","phrase":"p","day":1,"down":[0,190,350,560],"up":[90,270,440,640]}

"up", "enter" (Enter's press) and "level" (one for each key) are optional.

Experiments:`)
	for _, e := range experiments {
		fmt.Fprintf(&help, "\n  %-10s %s", e.name, e.description)
	}
	return help.String()
}
