package waveform

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"time"
)

// ReadRecording returns the recording in base.wav, and the presses that base.keys lists
// as a time in seconds and a key on each line.
func ReadRecording(base string) (Signal, []time.Duration, error) {
	signal, err := readWAV(base + ".wav")
	if err != nil {
		return nil, nil, err
	}
	keys, err := os.ReadFile(base + ".keys")
	if err != nil {
		return nil, nil, err
	}
	var presses []time.Duration
	for line := range strings.Lines(string(keys)) {
		var seconds float64
		if _, err := fmt.Sscan(line, &seconds); err != nil {
			return nil, nil, fmt.Errorf("%s.keys: %w", base, err)
		}
		presses = append(presses, time.Duration(seconds*float64(time.Second)))
	}
	return signal, presses, nil
}

func readWAV(path string) (Signal, error) {
	wav, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	const header = 44
	le := binary.LittleEndian
	if len(wav) < header || string(wav[36:40]) != "data" || le.Uint16(wav[22:]) != 1 || le.Uint32(wav[24:]) != SampleRate || le.Uint16(wav[34:]) != 16 {
		return nil, fmt.Errorf("%s is not plain 16-bit mono at %d Hz", path, SampleRate)
	}
	signal := make(Signal, (len(wav)-header)/2)
	for i := range signal {
		signal[i] = float64(int16(le.Uint16(wav[header+2*i:]))) / (1 << 15)
	}
	return signal, nil
}
