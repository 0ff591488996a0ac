package harness

import (
	"time"

	"github.com/google/renameio/v2"
)

// AdvanceClock steps the daemon's wall clock by delta, which may be negative. The
// offset survives a restart of the daemon.
func (h *Harness) AdvanceClock(delta time.Duration) error {
	h.clockOffset += delta
	return renameio.WriteFile(h.Path("clock-offset"), []byte(h.clockOffset.String()), 0o600)
}

// Now returns the time on the daemon's clock.
func (h *Harness) Now() time.Time { return time.Now().Add(h.clockOffset) }
