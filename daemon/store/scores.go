package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"keytempo/daemon/api"
)

const (
	scoresFileName = "scores.jsonl"
	// maxScoresSize holds about 2,500 scores. Past it, the older half is dropped.
	maxScoresSize = 256 << 10
)

// A scoreLine is one line of the file. A line without a version has version 1.
type scoreLine struct {
	Version int `json:"version,omitempty"`
	api.Score
}

// AppendScore does not sync: no decision rests on these, and a login should not wait.
func (s *Store) AppendScore(id AccountID, score api.Score) error {
	line, err := json.Marshal(scoreLine{Score: score})
	if err != nil {
		return fmt.Errorf("encode a score: %w", err)
	}
	path := s.filePath(id, scoresFileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("save a score: %w", err)
	}
	defer file.Close()
	// The newline comes first, so that a line torn by a crash corrupts no other.
	if _, err := file.Write(append([]byte{'\n'}, line...)); err != nil {
		return fmt.Errorf("save a score: %w", err)
	}
	if info, err := file.Stat(); err != nil || info.Size() <= maxScoresSize {
		return err
	}
	all, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("drop old scores: %w", err)
	}
	_, newer, _ := bytes.Cut(all[len(all)-maxScoresSize/2:], []byte{'\n'})
	return s.replaceFile(id, scoresFileName, newer)
}

// ReadScores returns them oldest first, without any torn line or line of a later version.
func (s *Store) ReadScores(id AccountID) (scores []api.Score, err error) {
	all, err := os.ReadFile(s.filePath(id, scoresFileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the account's scores: %w", err)
	}
	for line := range bytes.Lines(all) {
		var decoded scoreLine
		if json.Unmarshal(line, &decoded) == nil && decoded.Version <= scoreVersion {
			scores = append(scores, decoded.Score)
		}
	}
	return scores, nil
}
