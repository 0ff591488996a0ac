package capture

import (
	"bytes"
	"errors"
	"hash/maphash"
	"slices"
	"time"
	"unicode/utf8"

	"keytempo/daemon/extract"
	"keytempo/daemon/policy"
	"keytempo/evdev"
)

// conflictWindow is how long a line waits for a second claim while other prompts
// are open on the seat. The prompt that really got the keys returns within
// milliseconds of Enter, so a prompt that was left open to steal the owner's
// typing cannot be the only one to claim it.
const conflictWindow = 500 * time.Millisecond

// A claim is one attempt's assertion that a line was its password.
type claim struct {
	end          evdev.Mark
	passwordHash uint64 // keyed; an attempt with another password does not conflict
	conflicted   bool
}

type keyboardSession struct {
	manager *Manager
	request Request
	seat    *seat
	start   evdev.Mark
	// lookBackFrom is when the session opened if start is before that, and otherwise zero.
	lookBackFrom time.Duration
	// exemptPromptCount is the seat's count for the account when the session opened.
	exemptPromptCount int
}

func (m *Manager) openKeyboards(request Request) (*keyboardSession, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, err := m.openSeat(request.Seat, request.Settings)
	if err != nil {
		return nil, err
	}
	s.sessionCount++
	k := &keyboardSession{manager: m, request: request, seat: s, exemptPromptCount: s.exemptPromptCount[request.AccountUID]}
	switch {
	case request.LookBack:
		k.lookBackFrom, s.keepOpen = evdev.Now(), true
	case s.screen != nil && request.MayUseScreenStrokes(*s.screen, m.screenCount):
		k.lookBackFrom, k.start = evdev.Now(), s.screenStart
	default:
		k.start = s.listener.Mark()
	}
	return k, nil
}

// RecordExemptPrompt voids the open sessions of the account with accountUID at
// seatName. An exempt service makes no claim, so they could take its typing unopposed.
func (m *Manager) RecordExemptPrompt(seatName string, accountUID uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.seats[seatName]; s != nil {
		s.exemptPromptCount[accountUID]++
	}
}

func (k *keyboardSession) cancel() {
	k.manager.mu.Lock()
	defer k.manager.mu.Unlock()
	k.releaseSeat()
}

func (k *keyboardSession) releaseSeat() {
	k.seat.sessionCount--
	k.seat.lastSessionEnd = k.seat.listener.Mark()
	k.manager.closeSeatIfIdle(k.request.Seat)
}

// readLine closes the session and returns the last line. It returns
// policy.CauseClaimConflict if another session claimed the same line. If
// waitForConflicts is true, it first blocks until no more can.
func (k *keyboardSession) readLine(entered []byte, waitForConflicts bool) (extract.Line, error) {
	m := k.manager
	folded := bytes.ToLower(entered) // the same keys, with Caps Lock on
	passwordHash := maphash.Bytes(m.hashSeed, folded)
	clear(folded)
	m.mu.Lock()
	line, end, err := k.editStrokes(utf8.RuneCount(entered), passwordHash)
	own, windowClosed := k.claimLine(passwordHash, end, err == nil)
	k.releaseSeat()
	m.mu.Unlock()

	if waitForConflicts {
		<-windowClosed
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && (own.conflicted || k.seat.exemptPromptCount[k.request.AccountUID] != k.exemptPromptCount) {
		err = policy.CauseClaimConflict
	}
	return line, err
}

// isSoleClaimant reports whether no other caller can claim the session's line. A look-back
// locker has no session yet while its password is being typed.
func (k *keyboardSession) isSoleClaimant() bool {
	return k.seat.sessionCount == 1 && (!k.seat.keepsStrokes() || k.lookBackFrom != 0)
}

// readStrokes returns the line that has the characterCount characters of the entry.
// conflictWindow relies on all claims following one Enter, so a line without Enter
// counts only if no other prompt was open while it was typed.
func (k *keyboardSession) readStrokes(characterCount int, passwordHash uint64) ([]evdev.Stroke, evdev.Mark, error) {
	s := k.seat
	start := max(k.start, s.refusedLineEnds[passwordHash])
	unterminated, end := s.listener.ReadUnterminatedLine(start, max(characterCount, 1))
	if clear(unterminated); unterminated == nil {
		strokes, end := s.listener.Line(start)
		return strokes, end, nil
	}
	if k.isSoleClaimant() {
		if strokes, end := s.listener.ReadUnterminatedLine(max(start, s.lastSessionEnd), characterCount); strokes != nil {
			return strokes, end, nil
		}
	}
	k.recordRefusedLine(passwordHash, end)
	return nil, 0, policy.CauseNoEnter
}

// recordRefusedLine keeps a later Enter from giving the line to a waiting prompt. It
// wipes nothing, or a caller without the password could erase the owner's typing.
func (k *keyboardSession) recordRefusedLine(passwordHash uint64, end evdev.Mark) {
	k.seat.refusedLineEnds[passwordHash] = end
	time.AfterFunc(evdev.StrokeTTL, func() {
		k.manager.mu.Lock()
		defer k.manager.mu.Unlock()
		if k.seat.refusedLineEnds[passwordHash] == end {
			delete(k.seat.refusedLineEnds, passwordHash)
		}
	})
}

func (k *keyboardSession) editStrokes(characterCount int, passwordHash uint64) (line extract.Line, end evdev.Mark, err error) {
	strokes, end, err := k.readStrokes(characterCount, passwordHash)
	defer clear(strokes)
	if err != nil {
		return line, end, err
	}
	settings := k.request.Settings
	trustsUHID := slices.ContainsFunc(strokes, func(s evdev.Stroke) bool { return s.UHID }) && settings.TrustsUHID(evdev.IsUHIDRootOnly("/"))
	for i := range strokes {
		if s := &strokes[i]; s.UHID && trustsUHID || !s.UHID && settings.AllowRemappers {
			s.Software = false
		}
	}
	line, err = extract.ApplyEdits(strokes, evdev.Now(), k.lookBackFrom)
	if keyboardErr := k.seat.listener.Trouble(); keyboardErr != nil && errors.Is(err, policy.CauseNothingTyped) {
		err = wrapKeyboardError(keyboardErr)
	}
	return line, end, err
}

// claimLine marks conflicts with earlier claims on the line that ends at end. The
// strokes are wiped, and windowClosed is closed, when no further claim can count.
func (k *keyboardSession) claimLine(passwordHash uint64, end evdev.Mark, hasLine bool) (own *claim, windowClosed <-chan struct{}) {
	m, s := k.manager, k.seat
	own = &claim{end: end, passwordHash: passwordHash}
	for _, other := range s.claims {
		if other.end == end && other.passwordHash == own.passwordHash {
			other.conflicted, own.conflicted = true, true
		}
	}

	closed := make(chan struct{})
	alone := k.isSoleClaimant()
	if !hasLine || alone {
		if alone {
			s.listener.Forget(end)
		}
		close(closed)
		return own, closed
	}
	s.claims = append(s.claims, own)
	time.AfterFunc(conflictWindow, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		s.listener.Forget(end)
		s.claims = slices.DeleteFunc(s.claims, func(c *claim) bool { return c == own })
		close(closed)
	})
	return own, closed
}
