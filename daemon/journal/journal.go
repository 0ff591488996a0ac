// Package journal sends log records to the systemd journal, with each
// attribute as a field of its own.
package journal

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

// NewLogger logs to the journal under systemd, and to standard error elsewhere.
func NewLogger() *slog.Logger {
	if ok, err := journal.StderrIsJournalStream(); err == nil && ok && journal.Enabled() {
		return slog.New(handler{})
	}
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

type handler struct{ attrs []slog.Attr }

func (handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{slices.Concat(h.attrs, attrs)}
}

// WithGroup does nothing: journal fields are flat.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(_ context.Context, r slog.Record) error {
	var message strings.Builder
	message.WriteString(r.Message)
	fields := map[string]string{"SYSLOG_IDENTIFIER": "keytempod", "SYSLOG_FACILITY": authpriv, "KEYTEMPO_EVENT": r.Message}
	for _, a := range slices.AppendSeq(slices.Clone(h.attrs), r.Attrs) {
		value := a.Value.Resolve().String()
		fields["KEYTEMPO_"+strings.ToUpper(a.Key)] = value
		// Callers choose service and tty names, so nothing in one may pass for
		// another attribute, a new line or a terminal control.
		if quoted := strconv.Quote(value); value == "" || len(quoted) != len(value)+2 || strings.ContainsAny(value, " =") {
			value = quoted
		}
		message.WriteString(" " + a.Key + "=" + value)
	}

	priority := journal.PriInfo
	if r.Level >= slog.LevelError {
		priority = journal.PriErr
	} else if r.Level >= slog.LevelWarn {
		priority = journal.PriWarning
	}
	return journal.Send(message.String(), priority, fields)
}

// authpriv is the syslog facility of login messages.
const authpriv = "10"
