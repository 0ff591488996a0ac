package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"keytempo/daemon/extract"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/model"
)

// A version 1 profile is a header, the replay fingerprints, the samples, and the
// map's weights as 32-bit floats, all little-endian. A fingerprint is 12 pairs of
// a hold and a gap, in ticks. A sample is its holds and gaps in ticks, its source,
// and its levels in steps. These constants define that format and never change.
const (
	v1MaxKeyCount         = 128
	v1MaxSampleCount      = 100
	v1MaxFingerprintCount = 200
	v1FingerprintKeyCount = 12
	v1FingerprintSize     = 4 * v1FingerprintKeyCount

	// The map is present from v1MinSamplesForMap samples on. Each unit has four
	// weights per key, or five with audio, and two category weights.
	v1MinSamplesForMap = 5
	v1MapUnitCount     = 25

	v1Tick     = 250 * time.Microsecond
	v1MaxTicks = 64000 // any more stands for a missing time

	v1LevelStep    = 0.5 // decibels
	v1MinLevel     = -96
	v1MissingLevel = math.MaxUint8
)

// v1Cost is that of every version 1 store, which does not record it.
var v1Cost = kdf.Cost{Passes: 2, MemoryKiB: 19 << 10, Threads: 1}

// An entryHeaderV1 precedes the key codes, as 16-bit words, and the profile.
type entryHeaderV1 struct {
	RelearnUntil           int64 // Unix time in seconds, or zero
	UpdateDay, UpdateCount uint32
	KeyCount, ProfileSize  uint32
}

func decodeEntryV1(plaintext []byte) (*Entry, error) {
	var header entryHeaderV1
	headerSize, err := binary.Decode(plaintext, binary.LittleEndian, &header)
	if err != nil || uint64(headerSize)+2*uint64(header.KeyCount)+uint64(header.ProfileSize) > uint64(len(plaintext)) {
		return nil, errTruncated
	}
	e := &Entry{State: policy.ProfileState{UpdateDay: header.UpdateDay, UpdateCount: header.UpdateCount}}
	if header.RelearnUntil != 0 {
		e.State.RelearnUntil = time.Unix(header.RelearnUntil, 0).UTC()
	}
	if header.KeyCount == 0 {
		return e, nil
	}
	plaintext = plaintext[headerSize:]
	e.Keys = make(extract.KeySequence, header.KeyCount)
	for i := range e.Keys {
		e.Keys[i], plaintext = evdev.Key(binary.LittleEndian.Uint16(plaintext)), plaintext[2:]
	}
	var profile model.State
	profile, e.State.Enrolment, err = decodeProfileV1(plaintext[:header.ProfileSize])
	if err == nil && profile.KeyCount != len(e.Keys) {
		err = errors.New("the profile's key count is not the entry's")
	}
	return restoreProfile(e, profile, err)
}

type profileHeaderV1 struct {
	KeyCount, StoredSampleCount, FingerprintCount uint16
	SampleCount, MatchHistory                     uint32
	Settled                                       bool
}

func computeSampleSizeV1(keyCount int) int { return (2+2+1)*keyCount + 4 }

// decodeProfileV1 returns a state that the caller must wipe.
func decodeProfileV1(data []byte) (model.State, policy.Enrolment, error) {
	var header profileHeaderV1
	headerSize, err := binary.Decode(data, binary.LittleEndian, &header)
	if err == nil {
		err = header.validate(len(data) - headerSize)
	}
	if err != nil {
		return model.State{}, policy.Enrolment{}, fmt.Errorf("decode profile: %w", err)
	}
	state := model.State{KeyCount: int(header.KeyCount), SampleCount: int(header.SampleCount)}
	state.Fingerprints, data = decodeFingerprintsV1(data[headerSize:], int(header.FingerprintCount), state.KeyCount)
	state.Samples, data = decodeSamplesV1(data, int(header.StoredSampleCount), state.KeyCount)
	state.MapWeights = make([]float64, len(data)/4)
	for i := range state.MapWeights {
		state.MapWeights[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	}
	return state, policy.Enrolment{SampleCount: state.SampleCount, MatchHistory: header.MatchHistory, Settled: header.Settled}, nil
}

// validate checks the header against the size of the bytes that follow it. Its
// errors omit the key count and the sizes, which reveal the password's length.
func (h profileHeaderV1) validate(bodySize int) error {
	keyCount := int(h.KeyCount)
	if keyCount > v1MaxKeyCount {
		return fmt.Errorf("key count exceeds %d", v1MaxKeyCount)
	}
	if expected := min(h.SampleCount, v1MaxSampleCount); uint32(h.StoredSampleCount) != expected {
		return fmt.Errorf("stored sample count is %d, expected %d", h.StoredSampleCount, expected)
	}
	if h.FingerprintCount > v1MaxFingerprintCount {
		return fmt.Errorf("fingerprint count is %d, expected at most %d", h.FingerprintCount, v1MaxFingerprintCount)
	}
	mapSize := bodySize - int(h.FingerprintCount)*v1FingerprintSize - int(h.StoredSampleCount)*computeSampleSizeV1(keyCount)
	valid := mapSize == 0
	if h.SampleCount >= v1MinSamplesForMap {
		valid = mapSize == 4*v1MapUnitCount*(4*keyCount+2) || mapSize == 4*v1MapUnitCount*(5*keyCount+2)
	}
	if !valid {
		return fmt.Errorf("size does not match a header of %d samples and %d fingerprints", h.StoredSampleCount, h.FingerprintCount)
	}
	return nil
}

func decodeFingerprintsV1(data []byte, count, keyCount int) (fingerprints []model.Sample, rest []byte) {
	keyCount = min(keyCount, v1FingerprintKeyCount)
	fingerprints = make([]model.Sample, count)
	times := make([]time.Duration, 2*keyCount*count)
	for i := range fingerprints {
		holds, gaps := times[:keyCount], times[keyCount:2*keyCount]
		for key := range keyCount {
			holds[key], gaps[key] = decodeTimeV1(data[4*key:]), decodeTimeV1(data[4*key+2:])
		}
		fingerprints[i], times, data = model.Sample{Holds: holds, Gaps: gaps}, times[2*keyCount:], data[v1FingerprintSize:]
	}
	return fingerprints, data
}

func decodeSamplesV1(data []byte, count, keyCount int) (samples []model.Sample, rest []byte) {
	samples = make([]model.Sample, count)
	times, levels := make([]time.Duration, 2*keyCount*count), make([]float64, keyCount*count)
	for i := range samples {
		for j := range 2 * keyCount {
			times[j] = decodeTimeV1(data[2*j:])
		}
		data = data[4*keyCount:]
		for j := range keyCount {
			levels[j] = decodeLevelV1(data[4+j])
		}
		samples[i] = model.Sample{
			Holds: times[:keyCount], Gaps: times[keyCount : 2*keyCount], Levels: levels[:keyCount],
			Source: binary.LittleEndian.Uint32(data),
		}
		times, levels, data = times[2*keyCount:], levels[keyCount:], data[4+keyCount:]
	}
	return samples, data
}

func decodeTimeV1(data []byte) time.Duration {
	ticks := binary.LittleEndian.Uint16(data)
	if ticks > v1MaxTicks {
		return model.Missing
	}
	return time.Duration(ticks) * v1Tick
}

func decodeLevelV1(steps uint8) float64 {
	if steps == v1MissingLevel {
		return math.NaN()
	}
	return v1MinLevel + float64(steps)*v1LevelStep
}
