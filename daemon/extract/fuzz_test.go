package extract

import (
	"slices"
	"testing"
	"time"

	"keytempo/evdev"
	"keytempo/model"
)

// Each two bytes are a stroke: its key, and its flags and hold.
func FuzzEdits(f *testing.F) {
	f.Add([]byte{30, 16, 31, 16, 14, 16, 29, 255, 32, 16, 30, 16, 31, 16, 32, 16, 33, 16}, uint8(0))
	f.Add([]byte{30, 16, 31, 17, 32, 18, 33, 20, 14, 20, 34, 16}, uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, trim uint8) {
		var all []evdev.Stroke
		at := time.Second
		for pair := range slices.Chunk(slices.Concat(data[:len(data)&^1], []byte{byte(evdev.KeyEnter), 16}), 2) {
			flags := pair[1]
			all = append(all, evdev.Stroke{
				Key: evdev.Key(pair[0] % 128), Down: at, Up: at + time.Duration(flags)*time.Millisecond,
				Software: flags&1 != 0, Lost: flags&2 != 0, Repeated: flags&4 != 0,
			})
			at += step
		}
		line, err := ApplyEdits(all, at, 0)
		if err != nil {
			t.Fatal(err)
		}
		line.TrimKeys(int(trim))
		sequence, s, err := line.ExtractNewSample(slices.Repeat([]byte("x"), len(line.keys)))
		if err != nil {
			return
		}
		for i, key := range sequence {
			if !key.IsText() || line.keys[i].Software || s.Gaps[i] != model.Missing && s.Gaps[i] < step {
				t.Fatalf("key %d is %d, with a gap of %v", i, key, s.Gaps[i])
			}
		}
		if again, err := line.ExtractKnownSample(sequence); err != nil || !slices.Equal(again.Gaps, s.Gaps) {
			t.Fatalf("a line is not its own usual keys: %v", err)
		}
	})
}
