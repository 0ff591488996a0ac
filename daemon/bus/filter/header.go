package filter

import (
	"encoding/binary"
	"slices"

	"github.com/godbus/dbus/v5"
)

// A fixedHeader is the part of a message's header that has a fixed layout.
type fixedHeader [16]byte

const typeOffset, flagsOffset, bodySizeOffset, fieldsSizeOffset = 1, 2, 4, 12

func (f *fixedHeader) messageType() dbus.Type { return dbus.Type(f[typeOffset]) }

func (f *fixedHeader) order() binary.ByteOrder {
	if f[0] == 'B' {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func (f *fixedHeader) bodySize() int { return int(f.order().Uint32(f[bodySizeOffset:])) }

// fieldsSize includes the padding before the body.
func (f *fixedHeader) fieldsSize() int { return alignSize(int(f.order().Uint32(f[fieldsSizeOffset:]))) }

func alignSize(size int) int { return (size + 7) &^ 7 }

func appendPadding(b []byte) []byte { return append(b, make([]byte, alignSize(len(b))-len(b))...) }

// A header is what the filter needs of a message's header fields.
type header struct {
	sender, destination, signature string

	// The encoded fields that godbus knows, without the descriptor count. The
	// signature is apart, because it goes only with a body.
	knownFields, signatureField []byte
}

// parseHeader skips fields of unknown codes, as the specification requires. It
// fails on one of a type that no specified field has.
func parseHeader(fields []byte, order binary.ByteOrder) (h header, ok bool) {
	// A field is its code, a type such as "\x01s\x00", and a value, padded to 8 bytes.
	for len(fields) > 0 {
		var textOffset, size int
		switch string(fields[1:4]) {
		case "\x01g\x00":
			textOffset, size = 5, 5+int(fields[4])+1
		case "\x01s\x00", "\x01o\x00":
			textOffset, size = 8, 8+int(min(order.Uint32(fields[4:]), maxFieldsSize))+1
		case "\x01u\x00":
			textOffset, size = 7, 8
		default:
			return header{}, false
		}
		if size > len(fields) {
			return header{}, false
		}
		code, field, text := dbus.HeaderField(fields[0]), fields[:size], fields[textOffset:size-1]
		switch code {
		case dbus.FieldSender:
			h.sender = string(text)
		case dbus.FieldDestination:
			h.destination = string(text)
		case dbus.FieldSignature:
			h.signature, h.signatureField = string(text), field
		default:
		}
		if code >= dbus.FieldPath && code <= dbus.FieldSender {
			h.knownFields = append(appendPadding(h.knownFields), field...)
		}
		fields = fields[alignSize(size):]
	}
	return h, true
}

// encodeMessage rebuilds a message. With an empty body it has no signature.
func encodeMessage(fixed fixedHeader, h header, body []byte) []byte {
	fields := slices.Clone(h.knownFields)
	if len(body) > 0 {
		fields = append(appendPadding(fields), h.signatureField...)
	}
	fixed.order().PutUint32(fixed[bodySizeOffset:], uint32(len(body)))
	fixed.order().PutUint32(fixed[fieldsSizeOffset:], uint32(len(fields)))
	return slices.Concat(fixed[:], appendPadding(fields), body)
}
