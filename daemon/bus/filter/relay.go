// Package filter keeps the bus's messages from stopping the daemon.
//
// godbus decodes a whole message before anything can refuse it, starts a goroutine
// for each call, caches a type for each signature, and closes the connection on
// some messages that the bus finds valid. Any user could thus take the daemon off
// the bus, and lock out every enforced account. The filter passes on only
// messages that are bounded and that godbus can decode, and no descriptor.
package filter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"
)

// Options configure a filtered connection.
type Options struct {
	// CallSignatures are the signatures of the exported methods.
	CallSignatures []string
	// MaxCalls is how many calls may be unanswered at once.
	MaxCalls int
	// BacklogTimeout is how long a call waits for room in a full backlog before it
	// is dropped. Nothing is read meanwhile, so a connection whose handlers wait
	// for replies on that same connection needs zero.
	BacklogTimeout time.Duration
}

// A Conn is a godbus connection to the system bus through the filter.
type Conn struct {
	*dbus.Conn
	backlog *backlog
}

// Connect opens a connection, which closes when ctx ends. godbus sends descriptors
// only on a socket, so the filter is a relay between two sockets and not a reader.
func Connect(ctx context.Context, options Options) (*Conn, error) {
	outer, err := dialSystemBus()
	if err != nil {
		return nil, err
	}
	inner, library, err := newSocketPair()
	if err != nil {
		return nil, errors.Join(err, outer.Close())
	}
	// The relay may be blocked on a bus that does not answer.
	context.AfterFunc(ctx, func() { _ = outer.Close() })
	c := &Conn{backlog: newBacklog(options.MaxCalls, options.BacklogTimeout)}
	go runRelay(inner, outer, incomingFilter{options.CallSignatures, c.backlog})
	if c.Conn, err = dbus.ConnectUnix(library, dbus.WithContext(ctx)); err != nil {
		return nil, err
	}
	return c, nil
}

// RemoveSender releases the unanswered calls of a sender that has disconnected.
func (c *Conn) RemoveSender(sender string) { c.backlog.removeSender(sender) }

func dialSystemBus() (*net.UnixConn, error) {
	address := cmp.Or(os.Getenv("DBUS_SYSTEM_BUS_ADDRESS"), "unix:path=/run/dbus/system_bus_socket")
	first, _, _ := strings.Cut(address, ";")
	if keys, local := strings.CutPrefix(first, "unix:"); local {
		for pair := range strings.SplitSeq(keys, ",") {
			key, value, _ := strings.Cut(pair, "=")
			prefix, known := map[string]string{"path": "", "abstract": "@"}[key]
			if name, err := dbus.UnescapeBusAddressValue(value); known && err == nil {
				return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: prefix + name})
			}
		}
	}
	return nil, fmt.Errorf("the address %q names no Unix socket", address)
}

func newSocketPair() (a, b *net.UnixConn, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("create a socket pair: %w", err)
	}
	var ends [2]*net.UnixConn
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "relay")
		conn, connErr := net.FileConn(file)
		ends[i], _ = conn.(*net.UnixConn)
		err = errors.Join(err, connErr, file.Close())
	}
	return ends[0], ends[1], err
}

// runRelay runs until either socket closes, and then closes the other.
func runRelay(inner, outer *net.UnixConn, filter incomingFilter) {
	closeSockets := func() { _, _ = inner.Close(), outer.Close() }
	defer closeSockets()
	// Authentication is a line each way in turn, until the client sends BEGIN.
	for {
		line, err := copyLine(outer, inner)
		if line == "BEGIN\r\n" {
			break
		}
		if err == nil {
			_, err = copyLine(inner, outer)
		}
		if err != nil {
			return
		}
	}
	go func() {
		defer closeSockets()
		for copyOutgoing(outer, inner, filter.backlog) == nil { //nolint:revive // the condition is the work
		}
	}()
	incoming := bufio.NewReaderSize(outer, 64<<10)   // to drop a flood faster than it comes
	for filter.copyMessage(inner, incoming) == nil { //nolint:revive // the condition is the work
	}
}

// copyLine reads no further than the line, since messages follow it.
func copyLine(to io.Writer, from io.Reader) (string, error) {
	var line strings.Builder
	for !strings.HasSuffix(line.String(), "\n") {
		if _, err := io.CopyN(&line, from, 1); err != nil {
			return "", err
		}
	}
	_, err := io.WriteString(to, line.String())
	return line.String(), err
}

// copyOutgoing keeps a descriptor with its own message, as the bus requires.
func copyOutgoing(to, from *net.UnixConn, calls *backlog) error {
	var start fixedHeader
	control := make([]byte, unix.CmsgSpace(4)) // a reply has one descriptor at most
	n, controlSize, _, _, err := from.ReadMsgUnix(start[:], control)
	if err != nil {
		return err
	}
	control = control[:controlSize]
	defer closeDescriptors(control)
	if _, err := io.ReadFull(from, start[n:]); err != nil {
		return err
	}
	message := make([]byte, len(start)+start.fieldsSize()+start.bodySize())
	if _, err := io.ReadFull(from, message[copy(message, start[:]):]); err != nil {
		return err
	}
	// The daemon's own calls go to well-known names, which are never senders.
	h, _ := parseHeader(message[len(start):][:start.fieldsSize()], start.order())
	calls.removeCall(h.destination)
	if n, _, err = to.WriteMsgUnix(message, control, nil); err == nil && n < len(message) {
		_, err = to.Write(message[n:])
	}
	return err
}

func closeDescriptors(control []byte) {
	parts, _ := unix.ParseSocketControlMessage(control)
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part)
		for _, fd := range fds {
			_ = unix.Close(fd)
		}
	}
}
