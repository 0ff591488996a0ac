package model

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// collectNumericSlices returns, by field path, every slice of numbers or of
// fingerprints that is reachable from v.
func collectNumericSlices(v reflect.Value, path string, found map[string]reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		collectNumericSlices(v.Elem(), path, found)
	case reflect.Struct:
		for i := range v.NumField() {
			collectNumericSlices(v.Field(i), path+"."+v.Type().Field(i).Name, found)
		}
	case reflect.Slice, reflect.Array:
		switch v.Type() {
		case reflect.TypeFor[[]float64](), reflect.TypeFor[[]float32](), reflect.TypeFor[[]localFit](), reflect.TypeFor[[]time.Duration](), reflect.TypeFor[[]replayFingerprint]():
			found[path] = v.Slice(0, v.Len())
		default:
			for i := range v.Len() {
				collectNumericSlices(v.Index(i), path+"/"+string(rune('a'+i)), found)
			}
		}
	default:
	}
}

// Reflection makes this test fail for a new field that Wipe omits.
func TestWipeZeroesAllBuffers(t *testing.T) {
	p, err := NewProfile(6)
	random := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < 7 && err == nil; i++ {
		var synthetic Sample
		for range 6 {
			hold := time.Duration(50+random.IntN(50)) * time.Millisecond
			synthetic.Holds, synthetic.Gaps = append(synthetic.Holds, hold), append(synthetic.Gaps, 2*hold)
			synthetic.Levels = append(synthetic.Levels, -30+10*random.Float64())
		}
		err = p.Learn(synthetic)
		p.ScoreSample(synthetic)
	}
	buffers := map[string]reflect.Value{}
	collectNumericSlices(reflect.ValueOf(p), "profile", buffers)
	if err != nil || !buffers["profile.recallMap.weights"].IsValid() {
		t.Fatalf("found %d buffers, error %v", len(buffers), err)
	}
	p.Wipe()
	for path, buffer := range buffers {
		for i := range buffer.Len() {
			if !buffer.Index(i).IsZero() {
				t.Errorf("%s[%d] is not zero", path, i)
				break
			}
		}
	}
}
