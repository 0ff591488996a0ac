package main

import (
	"slices"
	"testing"

	"keytempo/cmd/internal/evalcmd"
	"keytempo/eval/experiment"
)

func TestCommandLineListsEveryExperiment(t *testing.T) {
	var expected []string
	for _, e := range experiment.All {
		expected = append(expected, e.Name)
	}
	if actual := evalcmd.ListExperiments(); !slices.Equal(actual, expected) {
		t.Errorf("--only accepts %q, expected %q", actual, expected)
	}
}
