package manpage

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestPageCoversEverySubcommand(t *testing.T) {
	run := func(*cobra.Command, []string) {}
	pause := &cobra.Command{
		Use: "pause [USER]", Short: "Pause", Long: "Keep *stars*, <angles> and _bars_ literal.\n\n  a   b\n  c   d", Example: "  pause 'a' <codes", Run: run,
	}
	pause.Flags().IntP("days", "d", 7, "duration in days")
	pause.AddCommand(&cobra.Command{Use: "nested", Short: "Short text only", Run: run})
	root := &cobra.Command{Use: "tool", Short: "Summary", Long: "Overview."}
	root.AddCommand(pause, &cobra.Command{Use: "secret", Hidden: true, Run: run})

	var output strings.Builder
	if err := Write(&output, root); err != nil {
		t.Fatal(err)
	}
	page := output.String()
	for _, expected := range []string{
		`tool \- Summary`, "Overview.", ".SH COMMANDS\n.SS pause\n", "tool pause [USER] [flags]", "Keep *stars*, <angles> and _bars_ literal.",
		".EX\n  a   b\n  c   d\n.EE", `\-\-days\fP \fIint\fP`, "\nduration in days (default 7)", `pause \(aqa\(aq <codes`, ".SS pause nested\n", "Short text only",
	} {
		if !strings.Contains(page, expected) {
			t.Errorf("page lacks %q:\n%s", expected, page)
		}
	}
	for text, expected := range map[string]int{".TH ": 1, ".SH SYNOPSIS": 1, ".SH SEE ALSO": 1, "secret": 0, `tool\-pause`: 0, "help": 0} {
		if count := strings.Count(page, text); count != expected {
			t.Errorf("%q occurs %d times, expected %d", text, count, expected)
		}
	}
}

func TestFormatParagraphsEscapesRequests(t *testing.T) {
	actual := FormatParagraphs(".tie 'a'\\n\n\n  x --y")
	if expected := "\\&.tie \\(aqa\\(aq\\en\n.PP\n.EX\n  x \\-\\-y\n.EE"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
