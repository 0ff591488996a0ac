// Package capture holds a seat's keyboards and microphone open during a prompt,
// and its keyboards also at a greeter or a lock screen, or always if the admin has
// listed a service under look-back. Strokes leave it only as the one line that ended a prompt.
package capture

import (
	"hash/maphash"
	"sync"

	"keytempo/audio"
	"keytempo/config"
	"keytempo/daemon/extract"
	"keytempo/daemon/policy"
	"keytempo/model"
)

// A Manager shares each seat's devices among its sessions. It is safe for concurrent use.
type Manager struct {
	hashSeed maphash.Seed

	mu          sync.Mutex
	seats       map[string]*seat
	screenCount int                         // of seats that show a greeter or a lock screen
	recordings  map[*audio.Recording]string // the seat of each
}

// NewManager returns a manager with no open device.
func NewManager() *Manager {
	return &Manager{hashSeed: maphash.MakeSeed(), seats: map[string]*seat{}, recordings: map[*audio.Recording]string{}}
}

// A Request says what to capture for one prompt.
type Request struct {
	Seat       string // empty opens nothing
	AccountUID uint32
	LookBack   bool // strokes from just before the prompt count, and no sound is recorded
	Settings   *config.Config
	// MayUseScreenStrokes reports whether strokes since the seat's screen appeared count.
	MayUseScreenStrokes func(screen policy.Screen, screenCount int) bool
	// LookupActiveUID returns the owner of the seat's active session. It may be slow.
	LookupActiveUID func() (uid uint32, found bool)
}

// A Session is one prompt's view of a seat. It is not safe for concurrent use.
type Session struct {
	manager *Manager
	request Request

	keyboards *keyboardSession // nil if none is open
	err       error            // why not
	recording *audio.Recording // nil if no microphone is open
}

// Open starts a session. A failure is reported by Close, since the prompt must
// still appear.
func (m *Manager) Open(request Request) *Session {
	s := &Session{manager: m, request: request, err: policy.CauseNotAtSeat}
	if request.Seat != "" {
		s.keyboards, s.err = m.openKeyboards(request)
	}
	if s.keyboards != nil && !request.LookBack {
		s.recording = m.startRecording(request)
	}
	return s
}

// IsLive reports whether the keyboards are open for typing that has yet to happen.
func (s *Session) IsLive() bool { return s.keyboards != nil && !s.request.LookBack }

// Close ends the session and returns what was typed. entered is what the prompt
// returned. If waitForConflicts is true, Close blocks while another session may
// still claim the same line.
func (s *Session) Close(entered []byte, waitForConflicts bool) *Input {
	input := &Input{Err: s.err, soundEnabled: s.request.Settings.Sound.Enabled}
	if s.keyboards != nil {
		input.sound = s.manager.stopRecording(s.recording)
		input.Line, input.Err = s.keyboards.readLine(entered, waitForConflicts)
		s.keyboards, s.recording = nil, nil
	}
	return input
}

// Cancel ends the session without reading anything. It does nothing after Close.
func (s *Session) Cancel() {
	if s.keyboards != nil {
		s.keyboards.cancel()
		s.manager.stopRecording(s.recording).Wipe()
		s.keyboards, s.recording = nil, nil
	}
}

// Wipe discards all that was typed and heard at seatName, or at every seat if it
// is empty. It is for a session switch or suspend, when the typist may change.
func (m *Manager) Wipe(seatName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, s := range m.seats {
		if seatName == "" || seatName == name {
			s.listener.Forget(s.listener.Mark())
		}
	}
	for recording, name := range m.recordings {
		if seatName == "" || seatName == name {
			recording.Forget()
		}
	}
}

// An Input is the line that ended a prompt, and its sound.
type Input struct {
	Line extract.Line
	Err  error // why there is no line; it wraps a policy.Cause

	soundEnabled bool
	sound        audio.Envelope
}

// Wipe erases the input.
func (in *Input) Wipe() {
	in.Line.Wipe()
	in.sound.Wipe()
}

// AddLevels gives sample, which is the end of the line, the loudness of its keys.
// If sound is enabled, attempted is true and err is why there are no levels.
func (in *Input) AddLevels(sample *model.Sample) (attempted bool, err error) {
	if !in.soundEnabled {
		return false, nil
	}
	pressTimes := in.Line.GetPressTimes(len(sample.Holds))
	defer clear(pressTimes)
	if sample.Levels, err = in.sound.Levels(pressTimes); err == nil {
		sample.Source = in.sound.Source
	}
	return true, err
}
