package evdev

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// maxSoftwareDevices keeps a program that makes keyboards in a loop from using
// up descriptors. Hardware is not counted against it.
const maxSoftwareDevices = 32

// A Listener reads keyboards from when it is made until Close. It reads all
// the while, because the kernel queues only about ten strokes.
type Listener struct {
	seat    string
	plugs   int // inotify, for hot-plug; -1 with a pipe
	stop    int // eventfd that ends the reader
	stopped chan struct{}

	mu       sync.Mutex
	devices  []*device
	deviceID int
	ring     ring
	trouble  error
}

// Open is ListenPipe if pipePath is set, and otherwise Listen.
func Open(seat, pipePath string) (*Listener, error) {
	if pipePath != "" {
		return ListenPipe(pipePath)
	}
	return Listen(seat)
}

// Listen opens every keyboard on the seat, and those plugged in later.
func Listen(seat string) (*Listener, error) {
	plugs, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("watch for keyboards: %w", err)
	}
	// The kernel makes the node, and udev then says which seat it is on. Either
	// folder may be missing; the keyboards that exist are still read.
	_, _ = unix.InotifyAddWatch(plugs, inputDir, unix.IN_CREATE)
	_, _ = unix.InotifyAddWatch(plugs, udevDir, unix.IN_MOVED_TO)
	l := &Listener{seat: seat, plugs: plugs}
	l.scan()
	return l.start()
}

// ListenPipe reads input_event records from a FIFO in place of keyboards.
// A writer must hold it open.
func ListenPipe(path string) (*Listener, error) {
	pipe, err := openPipe(path)
	if err != nil {
		return nil, err
	}
	l := &Listener{plugs: -1, devices: []*device{pipe}}
	return l.start()
}

func (l *Listener) start() (*Listener, error) {
	var err error
	if l.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		l.release()
		return nil, fmt.Errorf("start reading keyboards: %w", err)
	}
	l.stopped = make(chan struct{})
	go l.read()
	return l, nil
}

// read is the only goroutine that opens or closes devices while it runs, so
// no descriptor changes under its poll.
func (l *Listener) read() {
	defer close(l.stopped)
	for {
		fds := []unix.PollFd{{Fd: int32(l.stop), Events: unix.POLLIN}, {Fd: int32(l.plugs), Events: unix.POLLIN}}
		timeout := -1
		l.mu.Lock()
		for _, d := range l.devices {
			fds = append(fds, unix.PollFd{Fd: int32(d.fd), Events: unix.POLLIN})
		}
		if left, pending := l.ring.expire(Now()); pending {
			timeout = int(left.Milliseconds()) + 1
		}
		l.mu.Unlock()

		_, err := unix.Poll(fds, timeout)
		if fds[0].Revents != 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return
		}

		l.mu.Lock()
		l.dropDevices(func(d *device) bool { return !d.drain(&l.ring) })
		if fds[1].Revents != 0 {
			var notices [4096]byte
			_, _ = unix.Read(l.plugs, notices[:]) // any notice means: look again
			l.scan()
		}
		l.mu.Unlock()
	}
}

// scan makes the open devices those that are on the seat now.
func (l *Listener) scan() {
	nodes := keyboardsOn(l.seat)
	l.dropDevices(func(d *device) bool { return !slices.Contains(nodes, d.node) })
	l.trouble = nil
	software := 0
	for _, node := range nodes {
		if made, _, _ := origin(node); made {
			if software++; software > maxSoftwareDevices {
				continue
			}
		}
		if slices.ContainsFunc(l.devices, func(d *device) bool { return d.node == node }) {
			continue
		}
		d, err := openKeyboard(node)
		if err != nil {
			l.trouble = err
			continue
		}
		l.deviceID++
		d.id = l.deviceID
		l.devices = append(l.devices, d)
	}
	if len(nodes) == 0 {
		l.trouble = fmt.Errorf("%s has no keyboard", l.seat)
	}
}

func (l *Listener) dropDevices(gone func(*device) bool) {
	l.devices = slices.DeleteFunc(l.devices, func(d *device) bool {
		if !gone(d) {
			return false
		}
		if l.ring.holdsAny(d.id) {
			l.ring.add(Stroke{Lost: true, Down: Now(), device: d.id})
		}
		d.close()
		return true
	})
}

// catchUp reads what the kernel has queued, so that an answer does not depend
// on when the reader last ran.
func (l *Listener) catchUp() {
	for _, d := range l.devices {
		d.drain(&l.ring)
	}
	l.ring.expire(Now())
}

// Mark returns the place after every stroke so far.
func (l *Listener) Mark() Mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	return l.ring.next
}

// Line returns a copy of the strokes after from, up to and including the last
// Enter, and the place after that Enter. With no Enter it returns nothing.
// The caller should clear the copy when done.
func (l *Listener) Line(from Mark) (strokes []Stroke, end Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	from = max(from, l.ring.first)
	return l.copyStrokes(from, l.findLineEnd(from))
}

// ReadUnterminatedLine is like Line for the strokes that follow the last Enter. It
// returns nothing unless at least minKeyCount of them are text keys.
func (l *Listener) ReadUnterminatedLine(from Mark, minKeyCount int) (strokes []Stroke, end Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	from = l.findLineEnd(max(from, l.ring.first))
	for m := from; m < l.ring.next; m++ {
		if l.ring.at(m).Key.IsText() {
			minKeyCount--
		}
	}
	if minKeyCount > 0 {
		return nil, 0
	}
	return l.copyStrokes(from, l.ring.next)
}

// findLineEnd returns the mark after the last Enter, or a mark ≤ from if no Enter follows from.
func (l *Listener) findLineEnd(from Mark) Mark {
	end := l.ring.next
	for end > from && !l.ring.at(end-1).Key.IsEnter() {
		end--
	}
	return end
}

func (l *Listener) copyStrokes(from, end Mark) (strokes []Stroke, _ Mark) {
	if end <= from {
		return nil, 0
	}
	strokes = make([]Stroke, 0, end-from)
	for m := from; m < end; m++ {
		strokes = append(strokes, *l.ring.at(m))
	}
	// Devices are read in turn, so their strokes can be out of order.
	slices.SortStableFunc(strokes, func(a, b Stroke) int { return cmp.Compare(a.Down, b.Down) })
	return strokes, end
}

// Forget wipes the strokes before a mark.
func (l *Listener) Forget(before Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ring.forget(before)
}

// Trouble says why a keyboard, or any, could not be opened at the last look.
func (l *Listener) Trouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

// Close stops reading and wipes the strokes. The descriptors close a few
// milliseconds later: the kernel waits out an RCU grace period for each, and a
// login should not.
func (l *Listener) Close() {
	_, _ = unix.Write(l.stop, binary.NativeEndian.AppendUint64(nil, 1)) // cannot fail on a fresh counter
	<-l.stopped
	_ = unix.Close(l.stop)
	l.release()
}

func (l *Listener) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ring.forget(l.ring.next)
	for _, d := range l.devices {
		go d.close()
	}
	l.devices = nil
	if l.plugs >= 0 {
		go unix.Close(l.plugs)
	}
}
