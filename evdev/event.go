package evdev

import (
	"encoding/binary"
	"math/bits"
	"time"
)

// An Event is the kernel's struct input_event.
type Event struct {
	Time  time.Duration
	Type  uint16
	Code  uint16
	Value int32
}

// Event types, codes and values, from linux/input-event-codes.h.
const (
	TypeSync = 0x00
	TypeKey  = 0x01

	SyncReport  = 0
	SyncDropped = 3

	Released = 0
	Pressed  = 1
	Repeated = 2
)

const (
	// The time is two C longs, seconds and microseconds, even where time_t is wider.
	longSize  = bits.UintSize / 8
	eventSize = 2*longSize + 8
)

// Append adds the event to buf as the kernel would write it.
func (e Event) Append(buf []byte) []byte {
	for _, long := range []time.Duration{e.Time / time.Second, e.Time % time.Second / time.Microsecond} {
		if longSize == 8 {
			buf = binary.NativeEndian.AppendUint64(buf, uint64(long))
		} else {
			buf = binary.NativeEndian.AppendUint32(buf, uint32(long))
		}
	}
	buf = binary.NativeEndian.AppendUint16(buf, e.Type)
	buf = binary.NativeEndian.AppendUint16(buf, e.Code)
	return binary.NativeEndian.AppendUint32(buf, uint32(e.Value))
}

func decodeEvent(record []byte) Event {
	long := func(b []byte) uint64 {
		if longSize == 8 {
			return binary.NativeEndian.Uint64(b)
		}
		return uint64(binary.NativeEndian.Uint32(b))
	}
	rest := record[2*longSize:]
	return Event{
		Time:  time.Duration(long(record))*time.Second + time.Duration(long(record[longSize:]))*time.Microsecond,
		Type:  binary.NativeEndian.Uint16(rest),
		Code:  binary.NativeEndian.Uint16(rest[2:]),
		Value: int32(binary.NativeEndian.Uint32(rest[4:])),
	}
}
