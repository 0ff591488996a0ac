package test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"keytempo/audio"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/evdev"
	"keytempo/test/harness"
	"keytempo/test/typist"
	"keytempo/test/waveform"
)

// genuineLevel, in dB, leaves headroom for 12 dB of gain in either direction.
const genuineLevel = -26

// A soundFixture is a fixture with sound enabled and a private PulseAudio.
type soundFixture struct {
	*fixture
	server   *harness.SoundServer
	loudness *typist.Loudness
}

func (f *fixture) enableSound() soundFixture {
	f.t.Helper()
	server, err := harness.StartSoundServer()
	f.requireNoError(err)
	f.t.Cleanup(func() { f.requireNoError(server.Close()) })
	f.restartDaemon(server.ConfigLine())
	return soundFixture{f, server, typist.NewLoudness(1, len(f.password), genuineLevel)}
}

func (s soundFixture) runPactl(args ...string) {
	s.t.Helper()
	_, err := s.server.RunPactl(args...)
	s.requireNoError(err)
}

// runLoginWithAudio logs in with keys and loudness. gain, in dB, is applied before the sound
// server, which cannot report it. If an overloaded host delivers the audio late, the login has no
// levels and is repeated.
func (s soundFixture) runLoginWithAudio(keys typist.Script, loudness *typist.Loudness, gain float64) harness.Result {
	s.t.Helper()
	before, err := s.TakeSnapshot("alice")
	s.requireNoError(err)
	for range 4 {
		result, err := s.RunLoginWithAudio(s.server, "alice", s.password, keys, loudness.SynthesizeAudio(keys).Amplify(gain))
		s.requireNoError(err)
		if s.getStatus().Sound == api.SoundInUse {
			return result
		}
		s.requireNoError(s.RestoreSnapshot("alice", before))
		s.server.ExtendRealTimeTail()
	}
	s.t.Fatalf("sound is not in use: %s", s.getStatus().SoundReason)
	return harness.Result{}
}

func (f *fixture) expectSoundUnused(reason audio.Trouble) {
	f.t.Helper()
	if actual := f.getStatus(); actual.Sound != api.SoundUnused || actual.SoundReason != reason.Error() {
		f.t.Fatalf("sound is %s with reason %q, expected %q", actual.Sound, actual.SoundReason, reason)
	}
}

// Sound is turned on after the profile has settled on timing alone.
func TestLoudnessAffectsVerdictIndependentlyOfGain(t *testing.T) {
	s := newSettledFixture(t).enableSound()
	for range 12 {
		s.runLoginWithAudio(s.nextGenuineScript(), s.loudness, 0)
	}
	barelyMatching, barelyMismatching, err := s.FindBorderlineScripts("alice", password, s.genuine.NextSample(), typist.NewSynthetic(2, len(password)).NextSample())
	s.requireNoError(err)
	s.enforceAccount()
	unchanged, err := s.TakeSnapshot("alice")
	s.requireNoError(err)
	s.expectResult(s.runLoginWithAudio(barelyMatching, typist.NewLoudness(2, len(password), genuineLevel+6), 0), harness.AuthErr, policy.CauseMismatch)
	s.requireNoError(s.RestoreSnapshot("alice", unchanged)) // the mismatch has raised the threshold
	s.expectResult(s.runLoginWithAudio(barelyMismatching, s.loudness, 0), harness.Success, policy.CauseMatch)

	expectGenuineAccepted := func(change string, gain float64) {
		t.Helper()
		t.Log(change)
		for range 2 {
			s.requireNoError(s.RestoreSnapshot("alice", unchanged))
			s.expectResult(s.runLoginWithAudio(s.nextGenuineScript(), s.loudness, gain), harness.Success, policy.CauseMatch)
		}
	}
	expectGenuineAccepted("no change", 0)
	for _, volume := range []string{"0.25", "4.0", "1.0"} { // factors: -12, +12 and 0 dB
		s.runPactl("set-source-volume", "built-in", volume)
		expectGenuineAccepted("the volume setting at "+volume, 0)
	}
	expectGenuineAccepted("12 dB more from a hardware gain control", 12)
	expectGenuineAccepted("12 dB less from a hardware gain control", -12)
	s.requireNoError(s.server.AddMicrophone("headset"))
	expectGenuineAccepted("another microphone", -9)

	s.requireNoError(s.server.Signal(syscall.SIGKILL))
	s.expectGenuineAccepted()
	s.expectImpostorRejected()
}

func TestStatusReportsWhySoundIsUnused(t *testing.T) {
	f := newFixture(t)
	expectSoundStatus := func(expected string) {
		t.Helper()
		if text, _, err := f.RunCLI("", "status", "alice"); err != nil || !strings.Contains(text, "\n  sound    "+expected) {
			t.Fatalf("got %v:\n%s\nwant %q", err, text, expected)
		}
	}
	l := f.beginLogin()
	if children := f.ListDaemonChildren(); children != nil {
		t.Errorf("with sound off, the daemon started %v", children)
	}
	l.Kill()
	expectSoundStatus("off; sound = true in")

	s := f.enableSound()
	expectSoundStatus("not in use: no password has been typed")
	s.runLoginWithAudio(s.nextGenuineScript(), s.loudness, 0)
	expectSoundStatus("in use\n")

	keys := s.nextGenuineScript()
	for expected, signal := range map[audio.Trouble]waveform.Signal{
		audio.ErrClipped: s.loudness.SynthesizeAudio(keys).Amplify(40),
		audio.ErrUnheard: waveform.NewSpeech(keys.Duration()+time.Second, -10, 1),
	} {
		s.repeatLoginUntil(expected, func() {
			_, err := s.RunLoginWithAudio(s.server, "alice", password, keys, signal)
			s.requireNoError(err)
		})
	}

	loginAfterRecorderExit := func() {
		l := s.beginLogin()
		s.getStatus() // a round trip, in which the recorder can start
		s.waitForRecorderExit()
		s.requireNoError(s.SendKeys(s.nextGenuineScript()))
		s.finishLogin(l, password)
	}
	for _, c := range []struct {
		change   []string
		expected audio.Trouble
	}{
		{[]string{"set-source-mute", "built-in", "1"}, audio.ErrMuted},
		{[]string{"unload-module", "module-pipe-source"}, audio.ErrNoMicrophone},
		{[]string{"load-module", "module-null-sink"}, audio.ErrNoMicrophone}, // its monitor is then the default
	} {
		s.runPactl(c.change...)
		s.repeatLoginUntil(c.expected, loginAfterRecorderExit)
	}
	s.requireNoError(s.server.Signal(syscall.SIGKILL))
	s.repeatLoginUntil(audio.ErrNoServer, loginAfterRecorderExit)
	expectSoundStatus("not in use: no sound server was running\n")
}

// repeatLoginUntil repeats login until the status reports expected, since on an overloaded host a
// prompt may end before the recorder has detected the fault.
func (f *fixture) repeatLoginUntil(expected audio.Trouble, login func()) {
	f.t.Helper()
	f.requireNoError(harness.WaitUntil(fmt.Sprintf("SoundReason to be %q", expected), func() bool {
		login()
		return f.getStatus().SoundReason == expected.Error()
	}))
}

func (f *fixture) waitForRecorderExit() {
	f.t.Helper()
	f.requireNoError(harness.WaitUntil("the recorder to be reaped", func() bool { return f.ListDaemonChildren() == nil }))
}

func TestRecorderIsUnprivilegedAndRunsOnlyDuringPrompt(t *testing.T) {
	s := newFixture(t).enableSound()
	for name, end := range map[string]func(*harness.Login){
		"a login":  func(l *harness.Login) { s.finishLogin(l, password) },
		"a cancel": func(l *harness.Login) { s.finishLogin(l, harness.CancelAnswer) },
		"a kill":   (*harness.Login).Kill,
	} {
		t.Log(name)
		l := s.beginLogin()
		s.requireNoError(s.server.WaitForStreams(1))
		process := fmt.Sprint("/proc/", s.ListDaemonChildren()[0])
		for file, expected := range map[string]string{
			"status": `(?s)Uid:(\s+[1-9]\d*){4}\n.*CapPrm:\s+0+\n`,
			"limits": `Max address space +\d+ +\d+`,
		} {
			if text, err := os.ReadFile(process + "/" + file); !regexp.MustCompile(expected).Match(text) {
				t.Errorf("the recorder's %s does not match %s: %v\n%s", file, expected, err, text)
			}
		}
		// The /proc files of a non-dumpable process are owned by root.
		var memory syscall.Stat_t
		if err := syscall.Stat(process+"/mem", &memory); err != nil || memory.Uid != 0 {
			t.Errorf("the recorder's memory belongs to uid %d: %v", memory.Uid, err)
		}
		end(l)
		s.waitForRecorderExit()
		s.requireNoError(s.server.WaitForStreams(0))
	}

	l := s.beginLogin()
	defer l.Kill()
	s.requireNoError(s.server.WaitForStreams(1))
	s.requireNoError(s.StopDaemon())
	s.requireNoError(s.server.WaitForStreams(0))
}

// Real keyboards, recorded by Gólski, Kaszubski and Woroch. The recordings play concurrently, since
// each plays in real time.
func TestMeasuredLevelsMatchRecordings(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(harness.RequireDataset(t, sourceDir, "sound"), "*.wav"))
	t.Parallel()
	var (
		playing         sync.WaitGroup
		mu              sync.Mutex
		presses, within int
	)
	for _, file := range files {
		playing.Go(func() {
			t.Run(filepath.Base(file), func(t *testing.T) {
				differences := playRecording(t, strings.TrimSuffix(file, ".wav"))
				t.Logf("dB from the file's level: %.1f", differences)
				mu.Lock()
				defer mu.Unlock()
				for _, d := range differences {
					if presses++; math.Abs(d) <= 2 {
						within++
					}
				}
			})
		})
	}
	playing.Wait()
	t.Logf("%d of %d presses have a level within 2 dB", within, presses)
	if presses == 0 || 100*within < 95*presses {
		t.Error("expected at least 95% of presses within 2 dB")
	}
}

// playRecording plays a recording and its key events during a prompt, and returns each measured
// level's difference from the recording's. The daemon does not expose its levels, so they come from
// a second recorder on the same microphone.
func playRecording(t *testing.T, base string) []float64 {
	signal, presses, err := waveform.ReadRecording(base)
	if err != nil {
		t.Fatal(err)
	}
	// Wrapping t prevents the call to t.Parallel, so the subtest does not wait for a parallel slot.
	f := newFixture(struct{ testing.TB }{t})
	f.setPassword(strings.Repeat("a", len(presses)))
	s := f.enableSound()

	var sample eval.KeyTimes
	for _, press := range presses {
		down := eval.Millis(press.Seconds() * 1000)
		sample.Down, sample.Up = append(sample.Down, down), append(sample.Up, down+80)
	}
	sample.Enter = new(sample.Down[len(presses)-1] + 200)
	keys := typist.BuildScript(s.password, sample)

	l := s.beginLogin()
	var socket syscall.Stat_t
	s.requireNoError(syscall.Stat(s.server.Socket(), &socket))
	second := audio.Start(filepath.Join(buildDir, "keytempod"), func() []audio.Server {
		return []audio.Server{{Socket: s.server.Socket(), UID: socket.Uid, GID: socket.Gid}}
	})
	defer second.Wait()
	defer second.Stop()
	s.requireNoError(s.server.WaitForStreams(2))
	startTime := evdev.Now()
	s.requireNoError(s.server.PlayRealTime(signal, startTime))
	s.requireNoError(s.SendKeysAt(keys, startTime+presses[0]-keys[0].Offset))
	s.finishLogin(l, s.password)
	if status := s.getStatus(); status.Sound != api.SoundInUse {
		t.Errorf("the daemon did not use the sound: %s", status.SoundReason)
	}

	pressTimes := make([]time.Duration, len(presses))
	for i, press := range presses {
		pressTimes[i] = startTime + press
	}
	levels, err := second.Stop().Levels(pressTimes)
	s.requireNoError(err)
	for i, press := range presses {
		// The window covers the latency of every recording set-up, and ends before any key release.
		levels[i] -= signal.PeakLevel(press-50*time.Millisecond, press+100*time.Millisecond)
	}
	return levels
}
