package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Bounds on how much of each log doctor reads, from its end.
const (
	maxAuditLogBytes  = 8 << 20 // auditd's default size for one file
	maxJournalEntries = 5000
	journalTimeout    = 10 * time.Second
)

// An auditRecord is one log line that mentions a denial.
type auditRecord struct {
	time time.Time
	text string
}

// timestampPattern matches the time in a line of audit.log or of journalctl -o short-unix.
var (
	timestampPattern = regexp.MustCompile(`(?:^|msg=audit\()(\d+\.\d+)`)
	bootTimePattern  = regexp.MustCompile(`(?m)^btime (\d+)$`)
)

// readAuditRecords returns the denials in auditd's log and, on the running
// system, in the journal, oldest first. It may return records with an error.
func (s selinuxSystem) readAuditRecords() ([]auditRecord, error) {
	text, err := readFileTail(s.path("var/log/audit/audit.log"), maxAuditLogBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if s.root == "/" && s.glob("run/systemd/journal") != nil {
		journalText, journalErr := readJournal()
		text, err = text+"\n"+journalText, errors.Join(err, journalErr)
	}
	var records []auditRecord
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "avc: ") && !strings.Contains(line, `apparmor="DENIED"`) {
			continue
		}
		if match := timestampPattern.FindStringSubmatch(line); match != nil {
			if sinceEpoch, err := time.ParseDuration(match[1] + "s"); err == nil {
				records = append(records, auditRecord{time.Unix(0, 0).Add(sinceEpoch), line})
			}
		}
	}
	slices.SortStableFunc(records, func(a, b auditRecord) int { return a.time.Compare(b.time) })
	return records, err
}

func readFileTail(path string, maxBytes int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("read %s: not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	tail, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-maxBytes), maxBytes))
	return string(tail), err
}

// readJournal selects by fields that journald sets, so that no user can forge a
// record. A bus without CAP_AUDIT_WRITE logs its denials as its own messages.
func readJournal() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), journalTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "journalctl", //nolint:gosec // the arguments are constants
		"--boot", "--quiet", "--no-pager", "--output=short-unix", "--lines="+strconv.Itoa(maxJournalEntries),
		"_TRANSPORT=audit", "_TRANSPORT=kernel", "+", "_SYSTEMD_UNIT=dbus.service", "_SYSTEMD_UNIT=dbus-broker.service").Output()
	if err != nil {
		return string(output), fmt.Errorf("run journalctl: %w", err)
	}
	return string(output), nil
}

// findPolicyStart returns the later of the boot and the last change to
// policyFiles. An earlier denial says nothing about the current policy.
func (s selinuxSystem) findPolicyStart(policyFiles ...string) (start time.Time) {
	if match := bootTimePattern.FindStringSubmatch(s.readText("proc/stat")); match != nil {
		if seconds, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			start = time.Unix(seconds, 0)
		}
	}
	for _, path := range policyFiles {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(start) {
			start = info.ModTime()
		}
	}
	return start
}
