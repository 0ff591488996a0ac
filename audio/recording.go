package audio

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// A Recording gathers an Envelope from Start until Stop. Its methods are safe
// for concurrent use, and none waits for the recorder or the server.
type Recording struct {
	began time.Duration
	done  chan struct{}

	mu       sync.Mutex
	stopped  bool
	recorder *recorder // nil if none is running
	ring     ring
	budget   *rate.Limiter // of frames
	trouble  error
}

// A recorder is the parent's hold on the child process.
type recorder struct {
	command *exec.Cmd
	socket  *os.File
	raw     syscall.RawConn
}

// Start records from the first of the servers that is running. program must
// call Record when its first argument is RecorderArg. servers is called in the
// background, so it may be slow.
func Start(program string, servers func() []Server) *Recording {
	r := newRecording(now())
	go func() {
		defer close(r.done)
		for _, s := range servers() {
			if err := r.record(program, s); !errors.Is(err, ErrNoServer) {
				return
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.trouble = ErrNoServer
	}()
	return r
}

func newRecording(began time.Duration) *Recording {
	// A server that has stalled may catch up all at once, but not for ever.
	return &Recording{began: began, done: make(chan struct{}), budget: rate.NewLimiter(2*framesPerSecond, ringFrames)}
}

// record runs one recorder to its end, and says what ended it.
func (r *Recording) record(program string, s Server) error {
	// A user's folder is closed to the daemon, so there the recorder has to look.
	if _, err := os.Lstat(s.Socket); errors.Is(err, os.ErrNotExist) {
		return ErrNoServer
	}
	r.mu.Lock()
	late := r.stopped
	r.mu.Unlock()
	if late {
		return nil
	}
	child, err := spawn(program, s)
	r.mu.Lock()
	r.recorder, r.trouble = child, nil
	if err != nil {
		r.trouble = ErrNotStarted
	}
	r.mu.Unlock()
	if err != nil {
		return err
	}

	// An error here is Stop waking the reader.
	_ = child.raw.Read(func(fd uintptr) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.drain(fd)
		return r.stopped || r.trouble != nil
	})
	_ = child.socket.Close()
	_ = child.command.Process.Kill() // also one that its user has stopped
	_ = child.command.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder = nil
	if r.stopped {
		return nil
	}
	return r.trouble
}

func spawn(program string, s Server) (*recorder, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(fds[1]), "parent")
	defer theirs.Close()
	err = unix.SetNonblock(fds[0], true)
	c := &recorder{
		command: exec.Command(program, s.recorderArgs()...), //nolint:gosec // the daemon's own program
		socket:  os.NewFile(uintptr(fds[0]), "recorder"),
	}
	c.command.Args[0], c.command.Dir, c.command.Env, c.command.ExtraFiles = os.Args[0], "/", recorderEnv, []*os.File{theirs}
	if err == nil {
		c.raw, err = c.socket.SyscallConn()
	}
	if err == nil {
		err = c.command.Start()
	}
	if err != nil {
		_ = c.socket.Close()
		return nil, err
	}
	return c, nil
}

// drain takes the messages that are waiting. The caller holds the lock.
func (r *Recording) drain(fd uintptr) {
	var message [maxPacketSize + 1]byte // the kernel drops the rest of a longer one
	defer clear(message[:])
	for !r.stopped && r.trouble == nil {
		n, err := unix.Read(int(fd), message[:])
		if errors.Is(err, unix.EAGAIN) {
			return
		}
		r.trouble = r.accept(message[:max(n, 0)], now())
	}
}

// accept checks one message. Any fault ends the recording.
func (r *Recording) accept(message []byte, arrived time.Duration) error {
	p, err := parsePacket(message)
	if err != nil {
		return err
	}
	if p.by < r.began-frameLength || p.by > arrived || !r.budget.AllowN(time.Time{}.Add(arrived), len(p.peaks)) {
		return ErrBroken
	}
	r.ring.add(p)
	return nil
}

// Forget wipes what has been recorded so far.
func (r *Recording) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ring.wipe()
}

// Stop returns what has arrived, and has the recorder killed.
func (r *Recording) Stop() Envelope {
	r.mu.Lock()
	child := r.recorder
	if child != nil {
		_ = child.raw.Control(r.drain) // fails if the recorder has ended, and was drained then
	}
	r.stopped = true
	e := Envelope{Source: r.ring.source, Trouble: r.trouble, frames: r.ring.place()}
	r.ring.wipe()
	r.mu.Unlock()
	if child != nil {
		_ = child.socket.SetReadDeadline(time.Unix(1, 0)) // wakes the reader
	}
	return e
}

// Wait returns once the recording has ended and its recorder has been reaped.
func (r *Recording) Wait() { <-r.done }
