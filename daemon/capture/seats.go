package capture

import (
	"errors"
	"fmt"

	"keytempo/config"
	"keytempo/daemon/policy"
	"keytempo/evdev"
)

// A seat's fields are guarded by Manager.mu.
type seat struct {
	listener     *evdev.Listener
	sessionCount int
	keepOpen     bool // between prompts, for look-back
	// screen is the greeter or lock screen that has been active since screenStart, or nil.
	screen      *policy.Screen
	screenStart evdev.Mark
	// lastSessionEnd is the listener's mark when a session last ended.
	lastSessionEnd evdev.Mark
	// refusedLineEnds has, by password hash, the end of each recent line that was refused for lack of Enter.
	refusedLineEnds map[uint64]evdev.Mark
	claims          []*claim
	// exemptPromptCount counts the prompts of exempt services, by account, since the seat was opened.
	exemptPromptCount map[uint32]int
}

// keepsStrokes reports whether a caller without a session may later claim what is being typed.
func (s *seat) keepsStrokes() bool { return s.keepOpen || s.screen != nil }

// SetScreens keeps the keyboards of the seats in screens open. When a seat's screen
// ends or changes, its strokes are wiped.
func (m *Manager) SetScreens(screens map[string]policy.Screen, settings *config.Config) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.screenCount = len(screens)
	for name, s := range m.seats {
		if screen, shown := screens[name]; s.screen != nil && (!shown || screen != *s.screen) {
			s.screen = nil
			s.listener.Forget(s.listener.Mark())
			m.closeSeatIfIdle(name)
		}
	}
	for name, screen := range screens {
		s, openErr := m.openSeat(name, settings)
		if err = errors.Join(err, openErr); openErr == nil && s.screen == nil {
			s.screen, s.screenStart = &screen, s.listener.Mark()
		}
	}
	return err
}

// ConfigureLookBack opens or releases the keyboards that look-back keeps open. A
// seat other than the first is kept open from its first such prompt on.
func (m *Manager) ConfigureLookBack(settings *config.Config) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(settings.LookBackServices) == 0 {
		for name, s := range m.seats {
			s.keepOpen = false
			m.closeSeatIfIdle(name)
		}
		return nil
	}
	s, err := m.openSeat(evdev.DefaultSeat, settings)
	if err == nil {
		s.keepOpen = true
	}
	return err
}

func (m *Manager) openSeat(name string, settings *config.Config) (*seat, error) {
	if m.seats[name] == nil {
		listener, err := evdev.Open(name, settings.KeyboardPipe)
		if err != nil {
			return nil, wrapKeyboardError(err)
		}
		m.seats[name] = &seat{listener: listener, exemptPromptCount: map[uint32]int{}, refusedLineEnds: map[uint64]evdev.Mark{}}
	}
	return m.seats[name], nil
}

func wrapKeyboardError(err error) error { return fmt.Errorf("%w: %w", policy.CauseKeyboardError, err) }

func (m *Manager) closeSeatIfIdle(name string) {
	if s := m.seats[name]; s.sessionCount == 0 && !s.keepsStrokes() {
		delete(m.seats, name)
		s.listener.Close()
	}
}
