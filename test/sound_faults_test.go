package test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"keytempo/audio"
	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/waveform"
)

// frameHeaderSize is the size of a PulseAudio message header: a length, a stream ID, and twelve
// bytes that these tests ignore.
const frameHeaderSize = 20

func encodeFrameHeader(length uint32) []byte {
	return append(binary.BigEndian.AppendUint32(nil, length), make([]byte, frameHeaderSize-4)...)
}

// A faultProxy is a fake sound server. It relays the real server's messages until stopRelay is
// called.
type faultProxy struct {
	recorder, server net.Conn
	relays           sync.WaitGroup
}

func (proxy *faultProxy) startRelay() {
	proxy.relays.Go(func() { _, _ = io.Copy(proxy.server, proxy.recorder) })
	proxy.relays.Go(func() {
		// Whole messages only, so that what follows them is read as a header.
		for {
			message := make([]byte, frameHeaderSize)
			if _, err := io.ReadFull(proxy.server, message); err != nil {
				return
			}
			message = append(message, make([]byte, binary.BigEndian.Uint32(message))...)
			if _, err := io.ReadFull(proxy.server, message[frameHeaderSize:]); err != nil {
				return
			}
			_, _ = proxy.recorder.Write(message)
		}
	})
}

func (proxy *faultProxy) stopRelay() {
	_ = proxy.server.Close()
	_ = proxy.recorder.SetReadDeadline(time.Now())
	proxy.relays.Wait()
}

// writeUntilClosed writes message repeatedly until the recorder closes the connection.
func writeUntilClosed(recorder net.Conn, message func() []byte) {
	for {
		if _, err := recorder.Write(message()); err != nil {
			return
		}
	}
}

// expectVerdictDespiteFault finishes a login during a fault, and checks that it matches and that no
// recorder process or descriptor leaks.
func (f *fixture) expectVerdictDespiteFault(fault string, l *harness.Login, descriptors int) {
	f.t.Helper()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	result := f.finishLogin(l, password)
	f.expectResult(result, harness.Success, policy.CauseMatch)
	f.t.Logf("%s: the login took %d ms from Enter", fault, result.ResultLatency.Milliseconds())
	f.waitForRecorderExit()
	f.requireNoError(harness.WaitUntil("descriptors to close after "+fault, func() bool { return f.countDescriptors() <= descriptors }))
}

// countDescriptors returns zero for an unprivileged user, who cannot list the daemon's descriptors.
// The tests of package audio count their own descriptors under any user.
func (f *fixture) countDescriptors() int {
	f.t.Helper()
	count, err := f.CountDaemonDescriptors()
	if !errors.Is(err, os.ErrPermission) {
		f.requireNoError(err)
	}
	return count
}

func TestSoundServerFaultFallsBackToTiming(t *testing.T) {
	s := newEnforcedFixture(t).enableSound()
	// The runtime opens some descriptors permanently when it starts the first recorder.
	s.runLoginWithAudio(s.nextGenuineScript(), s.loudness, 0)
	s.waitForRecorderExit()
	idleDescriptors := s.countDescriptors()
	beginRecordedLogin := func() *harness.Login {
		s.requireNoError(s.server.WaitForStreams(0))
		l := s.beginLogin()
		s.requireNoError(s.server.WaitForStreams(1))
		_, err := s.server.PlayBackdated(waveform.NewWhiteNoise(time.Second, -60))
		s.requireNoError(err)
		return l
	}
	s.expectVerdictDespiteFault("no fault", beginRecordedLogin(), idleDescriptors)

	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		l := beginRecordedLogin()
		s.requireNoError(syscall.Kill(s.ListDaemonChildren()[0], signal))
		s.expectVerdictDespiteFault("recorder "+signal.String(), l, idleDescriptors)
	}

	l := beginRecordedLogin()
	s.requireNoError(s.server.Signal(syscall.SIGSTOP))
	s.expectVerdictDespiteFault("server suspended", l, idleDescriptors)
	s.expectVerdictDespiteFault("server suspended from the start", s.beginLogin(), idleDescriptors)
	s.expectSoundUnused(audio.ErrNoSound)
	s.requireNoError(s.server.Signal(syscall.SIGCONT))

	l = beginRecordedLogin()
	s.requireNoError(s.server.Signal(syscall.SIGKILL))
	s.waitForRecorderExit()
	s.expectVerdictDespiteFault("server killed", l, idleDescriptors)
	s.expectImpostorRejected()

	s = s.enableSound()
	s.testProtocolFaults()
}

func (s soundFixture) testProtocolFaults() {
	socket := s.server.Path("proxy")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	s.requireNoError(err)
	defer listener.Close()
	s.requireNoError(errors.Join(os.Chmod(socket, 0o777), listener.SetDeadline(time.Now().Add(5*time.Minute))))
	s.restartDaemon(fmt.Sprintf("sound = %q", socket))
	s.getStatus() // nss_wrapper opens its file at the first look-up
	idleDescriptors := s.countDescriptors()

	noise := rand.NewChaCha8([32]byte{})
	random := func(size int) []byte {
		b := make([]byte, size)
		_, _ = noise.Read(b)
		return b
	}
	for _, c := range []struct {
		name        string
		injectFault func(recorder net.Conn)
		fatal       bool // the recorder exits before the prompt ends
	}{
		{"disconnects", func(c net.Conn) { _ = c.Close() }, true},
		{"sends nothing", func(net.Conn) {}, false},
		{"sends garbage", func(c net.Conn) { writeUntilClosed(c, func() []byte { return random(4096) }) }, false},
		{"announces 4 GB", func(c net.Conn) { _, _ = c.Write(encodeFrameHeader(math.MaxUint32)) }, true},
		{"floods", func(c net.Conn) {
			frame := append(encodeFrameHeader(1<<16), random(1<<16)...)
			writeUntilClosed(c, func() []byte { return frame })
		}, true},
	} {
		for _, when := range []string{"at once", "in mid-stream"} {
			s.requireNoError(s.server.WaitForStreams(0))
			l := s.beginLogin()
			var proxy faultProxy
			proxy.recorder, err = listener.Accept()
			s.requireNoError(err)
			if when == "in mid-stream" {
				proxy.server, err = net.Dial("unix", s.server.Path("anonymous"))
				s.requireNoError(err)
				proxy.startRelay()
				s.requireNoError(s.server.WaitForStreams(1))
				_, err = s.server.PlayBackdated(waveform.NewWhiteNoise(time.Second, -60))
				s.requireNoError(err)
				proxy.stopRelay()
			}
			var injector sync.WaitGroup
			injector.Go(func() { c.injectFault(proxy.recorder) })
			if c.fatal {
				s.waitForRecorderExit()
			}
			s.expectVerdictDespiteFault("the proxy "+c.name+" "+when, l, idleDescriptors)
			_ = proxy.recorder.Close()
			injector.Wait()
		}
	}
}
