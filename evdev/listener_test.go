package evdev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Real devices, hot-plug and overruns are tested in test/vm.

const keyA, keyB Key = 30, 48

type pipe struct {
	*Listener
	t      *testing.T
	writer *os.File
	start  time.Duration
}

func fifo(t *testing.T) (path string, writer *os.File) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "keyboard")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = writer.Close() })
	return path, writer
}

func listen(t *testing.T) pipe {
	t.Helper()
	path, writer := fifo(t)
	l, err := ListenPipe(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return pipe{l, t, writer, Now().Truncate(time.Second) - time.Second}
}

func (p pipe) at(ms int) time.Duration { return p.start + time.Duration(ms)*time.Millisecond }

func (p pipe) key(ms int, key Key, value int32) Event {
	return Event{p.at(ms), TypeKey, uint16(key), value}
}

func (p pipe) send(events ...Event) {
	p.t.Helper()
	var records []byte
	for _, e := range events {
		records = e.Append(records)
	}
	// In pieces that split records, as a pipe may deliver them.
	for piece := range slices.Chunk(records, 17) {
		if _, err := p.writer.Write(piece); err != nil {
			p.t.Fatal(err)
		}
		p.Mark()
	}
}

func (p pipe) expect(from Mark, want ...Stroke) {
	p.t.Helper()
	type plain Stroke // a Stroke will not print
	got, _ := p.Line(from)
	if len(got) != len(want) {
		p.t.Fatalf("got %d strokes, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			p.t.Errorf("stroke %d: got %+v, want %+v", i, plain(got[i]), plain(want[i]))
		}
	}
}

func TestRolloverAndAutorepeat(t *testing.T) {
	p := listen(t)
	const scanCode, leftButton = 4, 0x110
	p.send(
		p.key(1, KeyEnter, Released), // pressed before the prompt
		Event{p.at(10), scanCode, 4, 30},
		p.key(10, keyA, Pressed), p.key(50, keyB, Pressed), p.key(70, keyA, Released),
		p.key(80, leftButton, Pressed),
		p.key(300, keyB, Repeated), p.key(330, keyB, Repeated), p.key(340, keyB, Released),
		p.key(400, keyA, Pressed), p.key(450, KeyEnter, Pressed),
		p.key(500, keyB, Pressed), // typed ahead
	)
	p.expect(0,
		Stroke{Key: keyA, Down: p.at(10), Up: p.at(70)},
		Stroke{Key: keyB, Down: p.at(50), Up: p.at(340), Repeated: true},
		Stroke{Key: keyA, Down: p.at(400)},
		Stroke{Key: KeyEnter, Down: p.at(450)})
}

func TestDroppedEventsAreMarkedAndSkipped(t *testing.T) {
	p := listen(t)
	p.send(
		p.key(10, keyA, Pressed),
		Event{p.at(20), TypeSync, SyncDropped, 0}, p.key(20, keyB, Pressed), Event{p.at(20), TypeSync, SyncReport, 0},
		p.key(90, keyA, Released), // perhaps of a later press that was lost
		p.key(99, KeyEnter, Pressed),
	)
	p.expect(0, Stroke{Key: keyA, Down: p.at(10)}, Stroke{Lost: true, Down: p.at(20)}, Stroke{Key: KeyEnter, Down: p.at(99)})
}

func TestALineStartsAtItsMarkAndNeedsEnter(t *testing.T) {
	p := listen(t)
	p.send(p.key(1, keyA, Pressed), p.key(2, KeyEnter, Pressed))
	mark := p.Mark()
	p.send(p.key(3, keyB, Pressed))
	p.expect(mark)
	p.send(p.key(4, KeyKeypadEnter, Pressed))
	p.expect(mark, Stroke{Key: keyB, Down: p.at(3)}, Stroke{Key: KeyKeypadEnter, Down: p.at(4)})
}

func TestStrokesAreWiped(t *testing.T) {
	empty := func(p pipe) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.ring.strokes == [ringSize]Stroke{}
	}
	p := listen(t)
	p.start -= StrokeTTL
	p.send(p.key(1, keyA, Pressed), p.key(2, KeyEnter, Pressed))
	if !empty(p) {
		t.Error("old strokes are kept")
	}

	p.start += StrokeTTL
	p.send(p.key(1, keyA, Pressed), p.key(2, KeyEnter, Pressed))
	if empty(p) {
		t.Error("fresh strokes are not kept")
	}
	p.Forget(p.Mark())
	if !empty(p) {
		t.Error("forgotten strokes are kept")
	}
}

func TestRingKeepsTheNewest(t *testing.T) {
	p := listen(t)
	for i := range ringSize + 10 {
		p.send(p.key(i, keyA, Pressed))
	}
	p.send(p.key(999, KeyEnter, Pressed))
	if got, _ := p.Line(0); len(got) != ringSize || got[0].Down != p.at(11) {
		t.Errorf("got %d strokes, the first at %v", len(got), got[0].Down-p.start)
	}
}

func TestWhatWaitsInThePipeIsNotTyping(t *testing.T) {
	path, writer := fifo(t)
	if _, err := writer.Write(Event{Now(), TypeKey, uint16(KeyEnter), Pressed}.Append(nil)); err != nil {
		t.Fatal(err)
	}
	l, err := ListenPipe(path)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	pipe{Listener: l, t: t}.expect(0)
}

func TestPipeMustBeAPrivateFIFO(t *testing.T) {
	shared, _ := fifo(t)
	private, _ := fifo(t)
	if err := errors.Join(os.Chmod(shared, 0o620), os.WriteFile(shared+".file", nil, 0o600), os.Symlink(private, shared+".link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{shared, shared + ".file", shared + ".link", shared + ".missing"} {
		if l, err := ListenPipe(path); err == nil {
			l.Close()
			t.Errorf("%s was opened", path)
		}
	}
}

func TestKeyboardsAreToldByTheirKeys(t *testing.T) {
	if longSize != 8 {
		t.Skip("the bitmaps are a 64-bit kernel's")
	}
	for bitmap, want := range map[string]bool{
		"402000000 3803078f800d001 feffffdfffefffff fffffffffffffffe": true, // PS/2 keyboard
		"100000000 0":      true,  // a keypad's Enter
		"10000000000000 0": false, // power button
		"1f0000 0 0 0 0":   false, // mouse
		"0":                false,
		"":                 false,
	} {
		if got := hasTypingKeys(bitmap); got != want {
			t.Errorf("%q: got %t", bitmap, got)
		}
	}
}

func TestStrokesDoNotPrint(t *testing.T) {
	if got := fmt.Sprintf("%+v", []Stroke{{Key: keyA}}); got != "[[stroke]]" {
		t.Error(got)
	}
}
