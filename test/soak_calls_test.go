//go:build soak

package test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

// measureLockerLogin describes a genuine attempt through the public bus name, whose queue it shares
// with the load.
func (f *fixture) measureLockerLogin() string {
	c := f.connectClient()
	defer c.disconnect()
	var err error
	duration := measureDuration(func() {
		err = errors.Join(c.beginAttempt("locker", "tty1"), f.SendKeys(f.nextGenuineScript()), c.finishAttempt(password))
	})
	return fmt.Sprintf("a locker took %v, with error %v", duration.Round(time.Millisecond), err)
}

// encodeStatusCall returns an encoded Status call, so that the load generator spends no CPU on
// encoding.
func (f *fixture) encodeStatusCall(name string) []byte {
	call := dbus.Message{Type: dbus.TypeMethodCall, Flags: dbus.FlagNoReplyExpected, Body: []any{name}, Headers: map[dbus.HeaderField]dbus.Variant{
		dbus.FieldDestination: dbus.MakeVariant(api.Name),
		dbus.FieldPath:        dbus.MakeVariant(dbus.ObjectPath(api.Path)),
		dbus.FieldInterface:   dbus.MakeVariant(api.AccountInterface),
		dbus.FieldMember:      dbus.MakeVariant("Status"),
		dbus.FieldSignature:   dbus.MakeVariant(dbus.SignatureOf(name)),
	}}
	var wire bytes.Buffer
	f.requireNoError(call.EncodeTo(&wire, binary.LittleEndian))
	const serialAt = 8
	wire.Bytes()[serialAt] = 99
	return wire.Bytes()
}

// sendRaw writes messages to a new connection, and returns the time that the bus took to accept it.
func (f *fixture) sendRaw(messages []byte) (connectLatency time.Duration, err error) {
	start := time.Now()
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: f.Path("bus")})
	if err != nil {
		return 0, err
	}
	conn, err := dbus.ConnectUnix(socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	connectLatency = time.Since(start)
	_, err = socket.Write(messages)
	return connectLatency, err
}

// The bus lets any user send these, and the daemon has to read them all.
func TestSoakWithCalls(t *testing.T) {
	f := newEnforcedFixture(t)
	for _, c := range []struct{ size, burst, steps int }{{1, 2000, 320}, {1 << 20, 10, 640}, {30 << 20, 1, 200}} {
		calls, locker := bytes.Repeat(f.encodeStatusCall(strings.Repeat("x", c.size)), c.burst), ""
		connectLatencies := make(chan time.Duration, c.steps)
		console := f.runLoad(int64(c.steps), func(*rand.Rand) error {
			connectLatency, err := f.sendRaw(calls)
			connectLatencies <- connectLatency
			return err
		}, func() { locker = f.measureLockerLogin() })
		var maxLatency time.Duration
		for range c.steps {
			maxLatency = max(maxLatency, <-connectLatencies)
		}
		t.Log("maximum latency of connecting to the bus:", maxLatency.Round(time.Millisecond))
		now := f.readIdleUsage()
		t.Logf("%d calls with %d bytes of name: %s; %s; %+v", c.steps*c.burst, c.size, console, locker, now)
		if now.ResidentMiB > 128 {
			t.Error("resident memory exceeds 128 MiB: calls are accumulating")
		}
	}
}
