package harness

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"keytempo/daemon/policy"
)

// A LogEntry is one line of the daemon's log, by field. The event is in "msg".
type LogEntry map[string]string

var logFieldPattern = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*"|\S*)`)

// FindLogEntries returns the daemon's log entries for any of events, oldest first.
func (h *Harness) FindLogEntries(events ...string) (entries []LogEntry) {
	for line := range strings.Lines(h.ReadLog()) {
		if entry := parseLogEntry(line); slices.Contains(events, entry["msg"]) {
			entries = append(entries, entry)
		}
	}
	return entries
}

func parseLogEntry(line string) LogEntry {
	entry := LogEntry{}
	for _, field := range logFieldPattern.FindAllStringSubmatch(line, -1) {
		entry[field[1]] = field[2]
		if unquoted, err := strconv.Unquote(field[2]); err == nil {
			entry[field[1]] = unquoted
		}
	}
	return entry
}

// ReadLastDecision returns the entry of the daemon's latest decision, or nil if it has made none.
func (h *Harness) ReadLastDecision() LogEntry {
	for _, line := range slices.Backward(strings.Split(h.ReadLog(), "\n")) {
		if entry := parseLogEntry(line); entry["msg"] == "proceed" || entry["msg"] == "refuse" {
			return entry
		}
	}
	return nil
}

// ReadLastCause returns the cause of the daemon's latest decision, or "" if it has made none.
func (h *Harness) ReadLastCause() policy.Cause { return policy.Cause(h.ReadLastDecision()["cause"]) }
