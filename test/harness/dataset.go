package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// RequireDataset returns the path of a file of research data, which is kept outside
// the project: in $KEYTEMPO_DATA, or else in shared/data beside the checkout.
// Without it the test is skipped, except in CI.
func RequireDataset(t testing.TB, sourceDir, name string) string {
	t.Helper()
	dir := os.Getenv("KEYTEMPO_DATA")
	if dir == "" {
		dir = filepath.Join(sourceDir, "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") != "" {
		t.Fatalf("CI must have the research data: %v", err)
	} else if err != nil {
		t.Skipf("no research data: %v", err)
	}
	return path
}
