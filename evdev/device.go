package evdev

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A device is one open source of events.
type device struct {
	id             int
	node           string // its name in /dev/input; empty for a pipe
	fd             int
	software, uhid bool

	skipping bool // the rest of a packet that the kernel dropped
	buf      [64 * eventSize]byte
	buffered int // bytes of an incomplete record, which only a pipe can leave
}

const openFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC | unix.O_NOCTTY | unix.O_NOFOLLOW

func openKeyboard(node string) (*device, error) {
	fd, err := unix.Open(inputDir+"/"+node, openFlags, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", node, err)
	}
	d := &device{node: node, fd: fd}
	if err := d.configure(); err != nil {
		d.close()
		return nil, fmt.Errorf("set up %s: %w", node, err)
	}
	return d, nil
}

func (d *device) configure() error {
	if err := unix.IoctlSetPointerInt(d.fd, requestSetClock, unix.CLOCK_BOOTTIME); err != nil {
		return fmt.Errorf("choose the clock: %w", err)
	}
	// Only key events: scan codes and pointer motion would crowd the queue.
	// Without the mask they are merely read and skipped, so failure is harmless.
	types := uint(1 << TypeKey)
	var pinner runtime.Pinner
	pinner.Pin(&types)
	defer pinner.Unpin()
	mask := struct {
		kind, size uint32
		codes      uint64
	}{TypeSync, longSize, uint64(uintptr(unsafe.Pointer(&types)))}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(d.fd), requestSetMask, uintptr(unsafe.Pointer(&mask)))

	// Asked after opening: if the node has since been given to another device,
	// this descriptor is dead and yields nothing.
	var err error
	d.software, d.uhid, err = origin(d.node)
	return err
}

// openPipe opens a FIFO that stands in for a keyboard. Whoever can write to it
// can forge a rhythm, so that must be nobody but this process's user.
func openPipe(path string) (*device, error) {
	fd, err := unix.Open(path, openFlags, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	d := &device{fd: fd}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO ||
		int(stat.Uid) != os.Geteuid() || stat.Mode&0o077 != 0 {
		d.close()
		return nil, fmt.Errorf("%s must be a FIFO of mode 0600 that belongs to uid %d", path, os.Geteuid())
	}
	// A kernel queue starts empty. Whatever waits here predates the prompt.
	d.drain(new(ring))
	return d, nil
}

func (d *device) close() {
	_ = unix.Close(d.fd) // nothing was written
	clear(d.buf[:])
}

// drain moves all queued events into the ring, and reports whether the device
// is still there.
func (d *device) drain(r *ring) (alive bool) {
	// More than a kernel queue or a pipe holds, so that only a flood is cut short.
	const maxReads = 64
	for range maxReads {
		n, err := unix.Read(d.fd, d.buf[d.buffered:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EAGAIN):
			return true
		case n <= 0:
			return false
		}
		pending := d.buf[:d.buffered+n]
		for ; len(pending) >= eventSize; pending = pending[eventSize:] {
			d.apply(decodeEvent(pending), r)
		}
		d.buffered = copy(d.buf[:], pending)
		clear(d.buf[d.buffered:])
	}
	return true
}

func (d *device) apply(e Event, r *ring) {
	key := Key(e.Code)
	switch {
	case e.Type == TypeSync && e.Code == SyncDropped:
		d.skipping = true
		r.add(Stroke{Lost: true, Down: e.Time, device: d.id})
	case e.Type == TypeSync && e.Code == SyncReport:
		d.skipping = false
	case d.skipping || e.Type != TypeKey || key >= firstButton:
	case e.Value == Pressed:
		r.add(Stroke{Key: key, Down: e.Time, Software: d.software, UHID: d.uhid, device: d.id})
	default:
		// There is no stroke for a key that went down before the device was opened.
		s := r.held(d.id, key)
		if s != nil && e.Value == Repeated {
			s.Repeated = true
		} else if s != nil && e.Value == Released {
			s.Up = max(e.Time, s.Down)
		}
	}
}
