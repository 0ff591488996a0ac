package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"keytempo/daemon/extract"
	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/model"
)

// paddingUnit hides the password's length: a plaintext is padded to a multiple of
// it, and the largest profile fits in one.
const paddingUnit = 256 << 10

// An Entry is what a sealed file holds.
type Entry struct {
	// Both are nil if the password is known but has not been typed at the seat.
	Keys    extract.KeySequence
	Profile *model.Profile

	State policy.ProfileState
}

// Wipe erases the entry's keys and samples, which give away the password. It accepts nil.
func (e *Entry) Wipe() {
	if e != nil {
		clear(e.Keys)
		e.Profile.Wipe()
	}
}

// The plaintext is a sequence of little-endian 32-bit words, and every list in it
// starts with its length. So the format depends on no constant of the model.
//
//	state         the JSON of a policy.ProfileState, one byte a word
//	keys          key codes
//	sample count  learned in total
//	samples       each: holds, gaps, levels, and one word for the source
//	fingerprints  the same
//	map weights   floats
//
// Times are microseconds, or -1 if missing. Levels are decibels, or NaN.
const wordSize = 4

func encodeEntry(e *Entry) ([]byte, error) {
	state, err := json.Marshal(e.State)
	if err != nil {
		return nil, err
	}
	var profile model.State
	if e.Profile != nil {
		profile = e.Profile.Export()
		defer profile.Wipe()
	}
	w := &wordWriter{data: make([]byte, 0, paddingUnit)}
	writeList(w, state, func(b byte) uint32 { return uint32(b) })
	writeList(w, e.Keys, func(key evdev.Key) uint32 { return uint32(key) })
	w.writeWord(uint32(profile.SampleCount))
	w.writeSamples(profile.Samples)
	w.writeSamples(profile.Fingerprints)
	writeList(w, profile.MapWeights, encodeFloat)
	return w.data[:cap(w.data)], nil
}

func decodeEntry(plaintext []byte) (*Entry, error) {
	r := &wordReader{data: plaintext}
	state := readList(r, func(word uint32) byte { return byte(word) })
	e := &Entry{Keys: readList(r, func(word uint32) evdev.Key { return evdev.Key(word) })}
	profile := model.State{KeyCount: len(e.Keys), SampleCount: int(r.readWord())}
	profile.Samples = r.readSamples()
	profile.Fingerprints = r.readSamples()
	profile.MapWeights = readList(r, decodeFloat)
	err := r.err
	if err == nil {
		err = json.Unmarshal(state, &e.State)
	}
	return restoreProfile(e, profile, err)
}

// restoreProfile completes a decoded entry, and wipes profile. If decodeErr is set, it wipes the entry too.
func restoreProfile(e *Entry, profile model.State, decodeErr error) (*Entry, error) {
	defer profile.Wipe()
	if decodeErr == nil && len(e.Keys) > 0 {
		e.Profile, decodeErr = model.Restore(profile)
	}
	if decodeErr != nil {
		e.Wipe()
		return nil, fmt.Errorf("decode the entry: %w", decodeErr)
	}
	return e, nil
}

func encodeFloat(value float64) uint32 { return math.Float32bits(float32(value)) }
func decodeFloat(word uint32) float64  { return float64(math.Float32frombits(word)) }

func encodeTime(t time.Duration) uint32 {
	if t < 0 {
		return math.MaxUint32
	}
	return uint32(min(t.Microseconds(), math.MaxInt32))
}

func decodeTime(word uint32) time.Duration {
	if word > math.MaxInt32 {
		return model.Missing
	}
	return time.Duration(word) * time.Microsecond
}

// A wordWriter grows by paddingUnit at a time.
type wordWriter struct{ data []byte }

func (w *wordWriter) writeWord(word uint32) {
	if len(w.data) == cap(w.data) { // append would leave an unwiped copy
		grown := append(make([]byte, 0, cap(w.data)+paddingUnit), w.data...)
		clear(w.data)
		w.data = grown
	}
	w.data = binary.LittleEndian.AppendUint32(w.data, word)
}

func writeList[T any](w *wordWriter, values []T, encode func(T) uint32) {
	w.writeWord(uint32(len(values)))
	for _, value := range values {
		w.writeWord(encode(value))
	}
}

func (w *wordWriter) writeSamples(samples []model.Sample) {
	w.writeWord(uint32(len(samples)))
	for _, sample := range samples {
		writeList(w, sample.Holds, encodeTime)
		writeList(w, sample.Gaps, encodeTime)
		writeList(w, sample.Levels, encodeFloat)
		w.writeWord(sample.Source)
	}
}

// errTruncated omits the sizes, which reveal the password's length.
var errTruncated = errors.New("a list is longer than the plaintext")

// A wordReader returns zero values after its first error.
type wordReader struct {
	data []byte
	err  error
}

func (r *wordReader) readWord() uint32 {
	if len(r.data) < wordSize {
		r.err = errTruncated
		return 0
	}
	word := binary.LittleEndian.Uint32(r.data)
	r.data = r.data[wordSize:]
	return word
}

// readLength returns the length of a list whose elements take at least elementSize bytes.
func (r *wordReader) readLength(elementSize int) int {
	length := r.readWord()
	if uint64(length) > uint64(len(r.data)/elementSize) {
		r.data, r.err = nil, errTruncated
		return 0
	}
	return int(length)
}

// readList returns nil for an empty list.
func readList[T any](r *wordReader, decode func(uint32) T) []T {
	length := r.readLength(wordSize)
	if length == 0 {
		return nil
	}
	values := make([]T, length)
	for i := range values {
		values[i] = decode(binary.LittleEndian.Uint32(r.data[wordSize*i:]))
	}
	r.data = r.data[wordSize*length:]
	return values
}

func (r *wordReader) readSamples() []model.Sample {
	samples := make([]model.Sample, r.readLength(4*wordSize))
	for i := range samples {
		samples[i] = model.Sample{Holds: readList(r, decodeTime), Gaps: readList(r, decodeTime), Levels: readList(r, decodeFloat), Source: r.readWord()}
	}
	return samples
}
