package evdev

import (
	"slices"
	"testing"
)

func FuzzEvents(f *testing.F) {
	f.Add(slices.Concat(
		Event{Time: 5, Type: TypeKey, Code: 30, Value: Pressed}.Append(nil),
		Event{Time: 6, Type: TypeKey, Code: 30, Value: Repeated}.Append(nil),
		Event{Time: 7, Type: TypeSync, Code: SyncDropped}.Append(nil),
		Event{Time: 8, Type: TypeSync, Code: SyncReport}.Append(nil),
		Event{Time: 1, Type: TypeKey, Code: 30, Value: Released}.Append(nil),
	))
	f.Fuzz(func(t *testing.T, records []byte) {
		d, r := new(device), new(ring)
		for ; len(records) >= eventSize; records = records[eventSize:] {
			d.apply(decodeEvent(records), r)
		}
		if r.next-r.first > ringSize {
			t.Fatal("the ring is over its size")
		}
		for m := r.first; m < r.next; m++ {
			if s := r.at(m); s.Key >= firstButton || s.Up != 0 && s.Up < s.Down {
				t.Fatalf("key %d went down at %v and up at %v", s.Key, s.Down, s.Up)
			}
		}
	})
}
