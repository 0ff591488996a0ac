package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"keytempo/evdev"
	"keytempo/test/typist"
	"keytempo/test/waveform"
)

const (
	// Under root the server runs as nobody, since the recorder never runs as root.
	nobodyUID = 65534

	fragmentDuration = 10 * time.Millisecond
	// leadInDuration is the background noise that PlayBackdated prepends to a signal.
	// realTimeTailDuration is the final part, which it plays in real time.
	leadInDuration, realTimeTailDuration = 300 * time.Millisecond, 150 * time.Millisecond
	// maxExtraTailCount keeps a login's key events well within the 2 s for which the daemon accepts them.
	maxExtraTailCount = 6
)

// A SoundServer is a private PulseAudio, with FIFOs as microphones.
type SoundServer struct {
	dir        string
	server     *exec.Cmd
	microphone *os.File
	// extraTailCount is the number of times that PlayBackdated repeats the real-time tail.
	extraTailCount int
}

// StartSoundServer starts a server with one microphone, "built-in".
func StartSoundServer() (s *SoundServer, err error) {
	s = new(SoundServer)
	if s.dir, err = os.MkdirTemp("", "keytempo-sound-"); err != nil {
		return nil, err
	}
	if err := s.startServer(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *SoundServer) startServer() error {
	if os.Geteuid() == 0 {
		if err := os.Chown(s.dir, nobodyUID, nobodyUID); err != nil {
			return err
		}
	}
	log, err := os.Create(s.Path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	c := s.newCommand("pulseaudio", "-n", "--daemonize=no", "--use-pid-file=no", "--exit-idle-time=-1",
		"--realtime=no", "--high-priority=no", "--disable-shm", "--log-target=stderr",
		"-L", "module-native-protocol-unix auth-anonymous=1 socket="+s.Path("anonymous"),
		"-L", "module-native-protocol-unix socket="+s.Socket())
	c.Stderr = log
	if err := c.Start(); err != nil {
		return err
	}
	s.server = c
	if err := WaitUntil("PulseAudio", func() bool { _, err := s.RunPactl("info"); return err == nil }); err != nil {
		serverLog, _ := os.ReadFile(s.Path("log"))
		return fmt.Errorf("%w; it logged:\n%s", err, serverLog)
	}
	return s.AddMicrophone("built-in")
}

// newCommand isolates program from the host's buses, configuration and sound server.
func (s *SoundServer) newCommand(program string, args ...string) *exec.Cmd {
	c := exec.Command(program, args...)
	noBus := "unix:path=" + s.Path("no-bus")
	c.Dir, c.Env = s.dir, []string{
		"HOME=" + s.dir, "XDG_RUNTIME_DIR=" + s.dir, "DBUS_SYSTEM_BUS_ADDRESS=" + noBus, "DBUS_SESSION_BUS_ADDRESS=" + noBus,
	}
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
	if os.Geteuid() == 0 {
		c.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyUID, Gid: nobodyUID}
	}
	return c
}

// Close kills the server and removes its directory.
func (s *SoundServer) Close() error {
	_ = s.microphone.Close()
	if s.server != nil {
		_ = s.server.Process.Kill()
		_ = s.server.Wait()
	}
	return os.RemoveAll(s.dir)
}

// Path returns the path of a file in the server's directory, which other users cannot access. The
// socket "anonymous" there requires no credentials.
func (s *SoundServer) Path(name string) string { return filepath.Join(s.dir, name) }

// Socket returns the socket that accepts only the server's own user, as on a desktop.
func (s *SoundServer) Socket() string { return s.Path("native") }

// ConfigLine returns the config line that makes the daemon use this server.
func (s *SoundServer) ConfigLine() string { return fmt.Sprintf("sound = %q", s.Socket()) }

// Signal signals the server's process.
func (s *SoundServer) Signal(signal syscall.Signal) error { return s.server.Process.Signal(signal) }

// RunPactl runs pactl.
func (s *SoundServer) RunPactl(args ...string) (string, error) {
	output, err := s.newCommand("pactl", append([]string{"--server", "unix:" + s.Socket()}, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pactl %s: %w: %s", args[0], err, bytes.TrimSpace(output))
	}
	return string(output), nil
}

// AddMicrophone adds a microphone, and makes it the default.
func (s *SoundServer) AddMicrophone(name string) error {
	_, err := s.RunPactl("load-module", "module-pipe-source", "source_name="+name, "file="+s.Path(name),
		"format=s16le", "channels=1", fmt.Sprint("rate=", waveform.SampleRate))
	if err != nil {
		return err
	}
	if _, err := s.RunPactl("set-default-source", name); err != nil {
		return err
	}
	_ = s.microphone.Close()
	s.microphone, err = os.OpenFile(s.Path(name), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	return err
}

// WaitForStreams waits until the server has exactly count recording streams.
func (s *SoundServer) WaitForStreams(count int) error {
	return WaitUntil(fmt.Sprint(count, " recording streams"), func() bool {
		streams, err := s.RunPactl("list", "short", "source-outputs")
		return err == nil && strings.Count(streams, "\n") == count
	})
}

// PlayRealTime writes signal to the microphone at its sample rate, as if it started at startTime on
// the evdev clock. Overdue fragments are written immediately.
func (s *SoundServer) PlayRealTime(signal waveform.Signal, startTime time.Duration) error {
	for part := range slices.Chunk(signal, int(fragmentDuration*waveform.SampleRate/time.Second)) {
		startTime += part.Duration()
		time.Sleep(startTime - evdev.Now())
		if err := s.writeSignal(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *SoundServer) writeSignal(signal waveform.Signal) error {
	if err := s.microphone.SetWriteDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	_, err := s.microphone.Write(signal.EncodePCM())
	return err
}

// PlayBackdated is PlayRealTime for a signal that is backdated, as SendKeys's events are. It
// returns the signal's start time. The recorder treats all but the real-time tail as a backlog.
func (s *SoundServer) PlayBackdated(signal waveform.Signal) (startTime time.Duration, err error) {
	tailIndex := len(signal) - int(realTimeTailDuration*waveform.SampleRate/time.Second)
	backlog := signal[:tailIndex]
	// The signal's tail has the same background noise, and no key presses.
	silence := slices.Repeat(signal[tailIndex:], int(leadInDuration/realTimeTailDuration))
	if err := s.writeSignal(slices.Concat(silence, backlog)); err != nil {
		return 0, err
	}
	now := evdev.Now()
	return now - backlog.Duration(), s.PlayRealTime(slices.Repeat(signal[tailIndex:], 1+s.extraTailCount), now)
}

// ExtendRealTimeTail gives the recorder longer to process PlayBackdated's backlog from now on. Call
// it after a login whose audio arrived late, as it does on an overloaded host.
func (s *SoundServer) ExtendRealTimeTail() {
	s.extraTailCount = min(s.extraTailCount+2, maxExtraTailCount)
}

// RunLoginWithAudio is RunLogin with the keys' audio signal. The daemon's config must contain the
// server's ConfigLine.
func (h *Harness) RunLoginWithAudio(s *SoundServer, user, text string, keys typist.Script, signal waveform.Signal, flags ...string) (Result, error) {
	if err := s.WaitForStreams(0); err != nil {
		return Result{}, err
	}
	l, err := h.BeginLogin(user, flags...)
	if err != nil {
		return Result{}, err
	}
	var startTime time.Duration
	if err = s.WaitForStreams(1); err == nil {
		startTime, err = s.PlayBackdated(signal)
	}
	if err == nil {
		err = h.SendKeysAt(keys, startTime)
	}
	if err != nil {
		l.Kill()
		return Result{}, err
	}
	return l.Finish(text)
}
