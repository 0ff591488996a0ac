package filter

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

// Each limit is several times the largest that the daemon uses.
const (
	maxFieldsSize    = 4 << 10
	maxCallBodySize  = 4 << 10
	maxOtherBodySize = 1 << 20 // replies and signals, from the bus and logind
)

type incomingFilter struct {
	callSignatures []string
	backlog        *backlog
}

// copyMessage passes on one message, or drops it. It reads without a control
// buffer, so the kernel closes any descriptors.
//
// A call or reply whose body is unacceptable loses that body, so that godbus
// fails the call at once with an error. Such a signal is dropped.
func (f incomingFilter) copyMessage(to io.Writer, from *bufio.Reader) error {
	var fixed fixedHeader
	if _, err := io.ReadFull(from, fixed[:]); err != nil {
		return err
	}
	fields, err := readOrDiscard(from, fixed.fieldsSize(), maxFieldsSize)
	if err != nil {
		return err
	}
	h, parsed := parseHeader(fields, fixed.order())
	if fields == nil || !parsed || !f.admitMessage(fixed.messageType(), h) {
		_, err := from.Discard(fixed.bodySize())
		return err
	}

	isCall, bodyLimit := fixed.messageType() == dbus.TypeMethodCall, maxOtherBodySize
	if isCall {
		// Only a reply takes a call off the backlog, so each call must get one.
		fixed[flagsOffset] &^= byte(dbus.FlagNoReplyExpected)
		if bodyLimit = maxCallBodySize; !slices.Contains(f.callSignatures, h.signature) {
			bodyLimit = 0
		}
	}
	// Receivers must ignore unknown flags, and godbus ignores the whole message.
	fixed[flagsOffset] &= byte(dbus.FlagNoReplyExpected | dbus.FlagNoAutoStart | dbus.FlagAllowInteractiveAuthorization)
	body, err := readOrDiscard(from, fixed.bodySize(), bodyLimit)
	if err != nil {
		return err
	}
	message := encodeMessage(fixed, h, body)
	defer clear(body) // FinishWithPassword's holds a password
	defer clear(message)

	valid := isDecodable(message)
	if fixed.messageType() == dbus.TypeSignal {
		valid = valid && len(body) == fixed.bodySize()
	} else if !valid {
		message = encodeMessage(fixed, h, nil)
		valid = isDecodable(message)
	}
	if valid {
		_, err = to.Write(message)
	} else if isCall {
		f.backlog.removeCall(h.sender)
	}
	return err
}

func (f incomingFilter) admitMessage(messageType dbus.Type, h header) bool {
	switch messageType {
	case dbus.TypeMethodCall:
		return f.backlog.addCall(h.sender)
	case dbus.TypeMethodReply, dbus.TypeError:
		return true // the bus delivers only requested replies
	case dbus.TypeSignal:
		// Until the connection owns its name, anyone may address a signal to it.
		return h.destination == "" || h.sender == api.BusDriver
	default:
		return false
	}
}

// readOrDiscard consumes size bytes, and returns them, or nil if size is over limit.
func readOrDiscard(from *bufio.Reader, size, limit int) ([]byte, error) {
	if size > limit {
		_, err := from.Discard(size)
		return nil, err
	}
	data := make([]byte, size)
	_, err := io.ReadFull(from, data)
	return data, err
}

func isDecodable(message []byte) (decodable bool) {
	defer func() { _ = recover() }() // in godbus's reader, a panic would end the process
	_, err := dbus.DecodeMessage(bytes.NewReader(message))
	return err == nil
}
