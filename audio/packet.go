package audio

import (
	"encoding/binary"
	"math"
	"time"
)

const (
	// A frame is short enough to tell a key from the next, and far too long to
	// carry speech.
	framesPerSecond = 250
	frameLength     = time.Second / framesPerSecond

	headerSize      = 12
	framesPerPacket = 64
	maxPacketSize   = headerSize + framesPerPacket
)

// A peak is a frame's loudest sample, in half decibels. Every byte is a valid
// peak, so a recorder cannot send one that is out of range.
type peak uint8

const (
	stepsPerDB      = 2
	fullScale  peak = 200 // there is room above it for a volume that was turned down
	clipped    peak = math.MaxUint8
)

func peakOf(amplitude float64) peak {
	steps := float64(fullScale) + stepsPerDB*20*math.Log10(amplitude)
	if !(steps > 0) { // also for NaN
		return 0
	}
	return peak(math.Round(min(steps, float64(clipped-1))))
}

func (p peak) decibels() float64 { return (float64(p) - float64(fullScale)) / stepsPerDB }

// A packet is consecutive frames from one microphone. The recorder's only other
// message is its last: a Trouble, as one byte.
type packet struct {
	source uint32
	by     time.Duration // the last frame had ended by then
	peaks  []byte
}

func (p packet) appendTo(b []byte) []byte {
	b = binary.NativeEndian.AppendUint32(b, p.source)
	b = binary.NativeEndian.AppendUint64(b, uint64(p.by))
	return append(b, p.peaks...)
}

// parsePacket returns a Trouble for anything but a packet.
func parsePacket(b []byte) (packet, error) {
	if len(b) == 1 && b[0] != 0 && Trouble(b[0]) <= ErrBroken {
		return packet{}, Trouble(b[0])
	}
	if len(b) <= headerSize || len(b) > maxPacketSize {
		return packet{}, ErrBroken
	}
	by := time.Duration(binary.NativeEndian.Uint64(b[4:]))
	return packet{binary.NativeEndian.Uint32(b), by, b[headerSize:]}, nil
}
