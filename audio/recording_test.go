package audio

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// TestMain makes the test program a recorder too, as keytempod is.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == RecorderArg {
		_ = Record(os.Args[2:])
		os.Exit(1)
	}
	m.Run()
}

func outcome(program string, servers ...Server) error {
	r := Start(program, func() []Server { return servers })
	r.Wait()
	return r.Stop().Trouble
}

func TestARecordingThatCannotBeginSaysWhyAndLeavesNothingOpen(t *testing.T) {
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(open)
	}
	// Not t.TempDir, which is closed to the account that root's recorder takes.
	file, err := os.CreateTemp("", "keytempo-") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(file.Chmod(0o666), file.Close()); err != nil {
		t.Fatal(err)
	}
	const self, nobody = "/proc/self/exe", 65534
	dead, missing := Server{file.Name(), nobody, nobody}, Server{Socket: filepath.Join(t.TempDir(), "missing")}

	before := descriptors()
	for name, c := range map[string]struct{ got, want error }{
		"no server":                    {outcome(self), ErrNoServer},
		"no socket, so no recorder":    {outcome(missing.Socket, missing), ErrNoServer},
		"a dead socket":                {outcome(self, dead), ErrNoServer},
		"no program, at a second try":  {outcome(missing.Socket, missing, dead), ErrNotStarted},
		"a recorder that says nothing": {outcome("false", dead), ErrBroken},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if err := outcome(self, Server{Socket: dead.Socket}); os.Geteuid() == 0 && !errors.Is(err, ErrUnconfined) {
		t.Errorf("recording as root: got %v", err)
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors were open, and now %d are", before, after)
	}
}

func TestARecorderIsHeldToItsProtocol(t *testing.T) {
	const began, arrived = time.Hour, time.Hour + time.Second
	frames := func(by time.Duration, count int) []byte { return packet{1, by, make([]byte, count)}.appendTo(nil) }
	for name, message := range map[string][]byte{
		"empty":               nil,
		"no such trouble":     {byte(ErrUnheard)},
		"no frames":           frames(arrived, 0),
		"too long":            frames(arrived, framesPerPacket+1),
		"from the future":     frames(arrived+1, 1),
		"before its own time": frames(began-time.Second, 1),
	} {
		if err := newRecording(began).accept(message, arrived); !errors.Is(err, ErrBroken) {
			t.Errorf("%s: got %v", name, err)
		}
	}

	r, accepted := newRecording(began), 0
	for accepted < 2*ringFrames && r.accept(frames(arrived, framesPerPacket), arrived) == nil {
		accepted += framesPerPacket
	}
	if accepted != ringFrames {
		t.Errorf("a flood got %d frames in, want %d", accepted, ringFrames)
	}
	r = newRecording(began)
	for at := began; at < began+5*time.Minute; at += 10 * frameLength {
		if err := r.accept(frames(at, 10), at); err != nil {
			t.Fatalf("after %v in real time: %v", at-began, err)
		}
	}
}

func TestFramesAreWipedAndNeverMixTwoMicrophones(t *testing.T) {
	r := newRecording(0)
	hear := func(source uint32) {
		if err := r.accept(packet{source, time.Second, []byte{1, 2, 3}}.appendTo(nil), time.Second); err != nil {
			t.Fatal(err)
		}
	}
	hear(2)
	r.Forget()
	if r.ring != (ring{}) {
		t.Error("Forget left frames")
	}
	hear(1)
	hear(2)
	e := r.Stop()
	if len(e.frames) != 3 || e.Source != 2 || r.ring != (ring{}) {
		t.Errorf("got %d frames from source %d, or Stop left some", len(e.frames), e.Source)
	}
	e.Wipe()
	if slices.ContainsFunc(e.frames, func(f frame) bool { return f != frame{} }) {
		t.Error("Wipe left frames")
	}
}

// FuzzRecorderOutput reads its input as messages, each after a byte that gives
// its length.
func FuzzRecorderOutput(f *testing.F) {
	var clicks []byte
	for i := range 8 {
		peaks := bytes.Repeat([]byte{60}, 50)
		peaks[25] = 160
		message := packet{1, time.Duration(i+1) * 200 * ms, peaks}.appendTo(nil)
		clicks = append(append(clicks, byte(len(message))), message...)
	}
	f.Add(clicks)
	f.Add([]byte{1, byte(ErrMuted)})
	presses := []time.Duration{300 * ms, 500 * ms, 700 * ms, 900 * ms}
	f.Fuzz(func(t *testing.T, input []byte) {
		r := newRecording(0)
		for len(input) > 0 && r.trouble == nil {
			end := min(1+int(input[0]), len(input))
			r.trouble, input = r.accept(input[1:end], 2*time.Second), input[end:]
		}
		levels, err := r.Stop().Levels(presses)
		if (err == nil) != (len(levels) == len(presses)) || err != nil && err.Error() == "" {
			t.Fatalf("got %v and %q", levels, err)
		}
		for _, level := range levels {
			if !math.IsNaN(level) && (level < -100 || level > 27) {
				t.Fatalf("got a level of %v dB", level)
			}
		}
	})
}
