package filter

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

type headers = map[dbus.HeaderField]dbus.Variant

func encode(t testing.TB, order binary.ByteOrder, messageType dbus.Type, fields headers, body ...any) []byte {
	t.Helper()
	fields[dbus.FieldSignature] = dbus.MakeVariant(dbus.SignatureOf(body...))
	var wire bytes.Buffer
	if _, err := (&dbus.Message{Type: messageType, Headers: fields, Body: body}).EncodeToWithFDs(&wire, order); err != nil {
		t.Fatal(err)
	}
	return wire.Bytes()
}

func encodeCall(t testing.TB, order binary.ByteOrder, path string, body ...any) []byte {
	t.Helper()
	return encode(t, order, dbus.TypeMethodCall, headers{
		dbus.FieldPath:   dbus.MakeVariant(dbus.ObjectPath(path)),
		dbus.FieldMember: dbus.MakeVariant("Status"),
		dbus.FieldSender: dbus.MakeVariant(":1.5"),
	}, body...)
}

// addField appends an encoded header field to a little-endian message.
func addField(message []byte, field string) []byte {
	fixed := fixedHeader(message)
	bodyOffset := len(fixed) + fixed.fieldsSize()
	binary.LittleEndian.PutUint32(fixed[fieldsSizeOffset:], uint32(fixed.fieldsSize()+len(field)))
	return slices.Concat(fixed[:], message[len(fixed):bodyOffset], appendPadding([]byte(field)), message[bodyOffset:])
}

const maxCalls = 64

func newFilter() incomingFilter { return incomingFilter{[]string{"s"}, newBacklog(maxCalls, 0)} }

// runFilter returns the messages that pass, as godbus decodes them.
func runFilter(t *testing.T, filter incomingFilter, messages ...[]byte) (passed []*dbus.Message) {
	t.Helper()
	from, to := bufio.NewReader(bytes.NewReader(slices.Concat(messages...))), new(bytes.Buffer)
	for range messages {
		if err := filter.copyMessage(to, from); err != nil {
			t.Fatal(err)
		}
	}
	for to.Len() > 0 {
		message, err := dbus.DecodeMessage(to)
		if err != nil {
			t.Fatal(err)
		}
		passed = append(passed, message)
	}
	return passed
}

func TestFloodFromOneSenderDropsNoOtherCall(t *testing.T) {
	filter, call := newFilter(), encodeCall(t, binary.LittleEndian, api.Path, "alice")
	expectPassed := func(name string, message []byte, expected int) {
		t.Helper()
		if actual := len(runFilter(t, filter, slices.Repeat([][]byte{message}, 100)...)); actual != expected {
			t.Errorf("%s: %d calls passed, expected %d", name, actual, expected)
		}
	}
	// godbus would not answer these, so they must not stay in the backlog.
	expectPassed("invalid member", bytes.Replace(call, []byte("Status"), []byte("Sta us"), 1), 0)
	expectPassed("flood", call, maxCallsPerSender)
	expectPassed("other sender", bytes.Replace(call, []byte(":1.5"), []byte(":1.6"), 1), maxCallsPerSender)
	filter.backlog.removeCall(":1.5")
	expectPassed("after one reply", call, 1)
	filter.backlog.removeSender(":1.5")
	expectPassed("after a disconnect", call, maxCallsPerSender)
}

// Under dbus-broker one user can open enough connections to fill the backlog.
func TestFullBacklogDelaysCallsUntilTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := newBacklog(maxCalls, time.Second)
		for i := range maxCalls {
			if !calls.addCall(fmt.Sprint(":1.", i)) {
				t.Fatalf("call %d was dropped", i)
			}
		}
		time.AfterFunc(time.Second/2, func() { calls.removeCall(":1.0") })
		if first, second := calls.addCall(":2.0"), calls.addCall(":2.1"); !first || second {
			t.Errorf("after one reply, two calls were admitted: %t and %t; expected true and false", first, second)
		}
	})
}

func TestOversizedAndUnknownCallsKeepStreamPosition(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		var bodies []string
		for _, call := range runFilter(t, newFilter(),
			encodeCall(t, order, "/"+strings.Repeat("p", maxFieldsSize), "alice"),
			encodeCall(t, order, api.Path, strings.Repeat("a", maxCallBodySize)),
			encodeCall(t, order, api.Path, []string{"alice"}),
			encodeCall(t, order, api.Path, "alice"),
		) {
			bodies = append(bodies, fmt.Sprint(call.Headers[dbus.FieldSender].Value(), call.Body))
		}
		if expected := []string{":1.5[]", ":1.5[]", ":1.5[alice]"}; !slices.Equal(bodies, expected) {
			t.Errorf("%v: calls are %q, expected %q", order, bodies, expected)
		}
	}
}

// The bus accepts each of these. Unfiltered, godbus closes the connection or never answers.
func TestEveryValidMessageIsDecodableAfterFilter(t *testing.T) {
	const descriptorCount, containerInstance = "\x09\x01u\x00\x01\x00\x00\x00", "\x0a\x01o\x00\x02\x00\x00\x00/c\x00"
	nested := dbus.MakeVariant([]string{})
	for range 63 {
		nested = dbus.MakeVariant(nested)
	}
	reply := func(body ...any) []byte {
		return encode(t, binary.LittleEndian, dbus.TypeMethodReply, headers{dbus.FieldReplySerial: dbus.MakeVariant(uint32(7))}, body...)
	}
	signal := func(body ...any) []byte {
		return encode(t, binary.LittleEndian, dbus.TypeSignal, headers{dbus.FieldPath: dbus.MakeVariant(dbus.ObjectPath("/")),
			dbus.FieldInterface: dbus.MakeVariant("a.b"), dbus.FieldMember: dbus.MakeVariant("C")}, body...)
	}
	setByte := func(message []byte, offset int, value byte) []byte {
		message[offset] = value
		return message
	}
	huge := strings.Repeat("x", maxOtherBodySize)
	for name, c := range map[string]struct {
		message  []byte
		dropped  bool
		expected []any
	}{
		"reply with a descriptor":    {message: addField(reply("x", dbus.UnixFD(0)), descriptorCount), expected: []any{"x", dbus.UnixFDIndex(0)}},
		"signal with a descriptor":   {message: addField(signal(dbus.UnixFD(0)), descriptorCount), expected: []any{dbus.UnixFDIndex(0)}},
		"reply with a new field":     {message: addField(reply("x"), containerInstance), expected: []any{"x"}},
		"call with a new field":      {message: addField(encodeCall(t, binary.LittleEndian, "/", "x"), containerInstance), expected: []any{"x"}},
		"call with a new flag":       {message: setByte(encodeCall(t, binary.LittleEndian, "/", "x"), flagsOffset, 0x80), expected: []any{"x"}},
		"deeply nested reply":        {message: reply(nested)},
		"oversized reply":            {message: reply(huge)},
		"deeply nested signal":       {message: signal(nested), dropped: true},
		"oversized signal":           {message: signal(huge), dropped: true},
		"message of an unknown type": {message: setByte(signal("x"), typeOffset, 9), dropped: true},
	} {
		passed := runFilter(t, newFilter(), c.message)
		if c.dropped != (len(passed) == 0) {
			t.Errorf("%s: %d messages passed", name, len(passed))
		} else if !c.dropped && (!reflect.DeepEqual(passed[0].Body, c.expected) || passed[0].Headers[dbus.FieldUnixFDs].Value() != nil) {
			t.Errorf("%s: the message is %v, expected the body %v and no descriptor count", name, passed[0], c.expected)
		}
	}
}

func FuzzFilterOutputIsBoundedAndDecodable(f *testing.F) {
	f.Add(encodeCall(f, binary.LittleEndian, api.Path, "alice"))
	f.Add(encodeCall(f, binary.BigEndian, api.Path, dbus.MakeVariant(uint64(1))))
	f.Fuzz(func(t *testing.T, wire []byte) {
		var to bytes.Buffer
		_ = newFilter().copyMessage(&to, bufio.NewReader(bytes.NewReader(slices.Concat(wire, make([]byte, 3*maxCallBodySize)))))
		size := to.Len()
		if size == 0 {
			return
		}
		message, err := dbus.DecodeMessage(&to)
		if err != nil || message.Type == dbus.TypeMethodCall && size > len(fixedHeader{})+maxFieldsSize+maxCallBodySize {
			t.Errorf("%d bytes passed, and decoding returned %v", size, err)
		}
	})
}
