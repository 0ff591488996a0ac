package store

import (
	"os"
	"path/filepath"
	"testing"

	"keytempo/daemon/api"
)

func TestScoresKeepNewestAndSkipTornLine(t *testing.T) {
	s, a := New(t.TempDir()), AccountID{1000, "alice"}
	path := filepath.Join(s.accountDir(a), scoresFileName)
	if err := os.MkdirAll(s.accountDir(a), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(`{"time":17`), 0o600); err != nil {
		t.Fatal(err)
	}
	const added = 5000
	for i := range int64(added) {
		if err := s.AppendScore(a, api.Score{Time: i, Service: "su\ndo"}); err != nil {
			t.Fatal(err)
		}
		if i > 0 && i < added-1 {
			continue
		}
		scores, err := s.ReadScores(a)
		if err != nil || len(scores) == 0 || scores[0].Time+int64(len(scores))-1 != i || scores[len(scores)-1].Time != i {
			t.Fatalf("after %d: %d scores, %v", i+1, len(scores), err)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Size() > maxScoresSize || info.Size() < maxScoresSize/3 {
		t.Errorf("%v, %v", info, err)
	}
}
