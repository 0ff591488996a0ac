package evalcmd

import (
	"reflect"
	"testing"

	"github.com/spf13/cobra"
)

func TestFormatArgsRoundTrip(t *testing.T) {
	for _, expected := range []Options{
		{Files: []string{"a.csv"}, Experiments: []string{}},
		{Files: []string{"--json", "--", "", "a b"}, Experiments: []string{"mibe", "sp-som"}, PlotDirectory: "-x=,\" y", JSON: true},
	} {
		var actual Options
		command := New(func(_ *cobra.Command, options Options) error {
			actual = options
			return nil
		})
		command.SetArgs(expected.FormatArgs())
		if err := command.Execute(); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("got %+v and %v, expected %+v", actual, err, expected)
		}
	}
}
