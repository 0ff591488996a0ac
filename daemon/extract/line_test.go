package extract

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/evdev"
	"keytempo/model"
	"keytempo/test/typist"
)

const step, hold = 100 * time.Millisecond, 40 * time.Millisecond

// parseStrokes reads a line of typing, one step a character, and adds Enter.
// ⇧ is Shift, ^ is Ctrl held over the next key, « is a held Backspace, ← is an
// arrow, ♪ is Volume Up, ⇪ is Caps Lock, ! is a loss, ¹ is the keypad's 1 and § is a software keyboard's d.
func parseStrokes(text string) []evdev.Stroke {
	var all []evdev.Stroke
	for i, r := range []rune(text + "\n") {
		s := evdev.Stroke{Down: time.Second + time.Duration(i)*step}
		s.Up = s.Down + hold
		switch r {
		case '⇧':
			s.Key = evdev.KeyLeftShift
		case '^':
			s.Key, s.Up = evdev.KeyLeftCtrl, s.Up+step
		case '«':
			s.Key, s.Repeated = evdev.KeyBackspace, true
		case '←':
			s.Key = 105
		case '♪':
			s.Key = 115
		case '⇪':
			s.Key = evdev.KeyCapsLock
		case '!':
			s.Lost = true
		case '¹':
			s.Key = 79
		case '§':
			s.Key, s.Software = typist.LookupKeys("d")[0], true
		default:
			s.Key = typist.LookupKeys(string(r))[0]
		}
		all = append(all, s)
	}
	return all
}

func parseLine(t *testing.T, text string) Line {
	t.Helper()
	all := parseStrokes(text)
	line, err := ApplyEdits(all, all[len(all)-1].Down, 0)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return line
}

// formatGaps shows each gap in steps, or - if it is missing.
func formatGaps(s model.Sample) string {
	var text strings.Builder
	for _, gap := range s.Gaps {
		if gap == model.Missing {
			text.WriteByte('-')
		} else {
			text.WriteByte('0' + byte(gap/step))
		}
	}
	return text.String()
}

func TestExtractKnownSample(t *testing.T) {
	for _, c := range []struct {
		typed, gaps string
		err         error
	}{
		{"1bcd", "1111", nil},
		{"¹bcd", "1111", nil},
		{"1b⇧cd", "1211", nil},
		{"x1bcd", "1111", nil},
		{"1bx\bcd", "1-11", nil},
		{"1bc\bcd", "1-11", nil},
		{"1bcdx\b", "111-", nil},
		{"\b\b1bcd", "1111", nil},
		{"1b^u1bcd", "1111", nil},
		{"1b«1bcd", "1111", nil},
		{"name\n1bcd", "1111", nil},
		{"!1bcd", "1111", nil},
		{"", "", policy.CauseNothingTyped},
		{"1bcd\n", "", policy.CauseNothingTyped},
		{"^v", "", policy.CauseNothingTyped},
		{"bcd", "", policy.CauseOtherKeys},
		{"1bcx", "", policy.CauseOtherKeys},
		{"1bcdx", "", policy.CauseOtherKeys},
		{"1b^cd", "", policy.CauseOtherKeys},
		{"1b♪cd", "1-11", nil},
		{"←1bcd", "1111", nil},
		{"1b⇪cd", "1211", nil},
		{"1bx«cd", "", policy.CauseUntrackedEdit},
		{"1b←cd", "", policy.CauseUntrackedEdit},
		{"1bd←c←", "", policy.CauseUntrackedEdit},
		{"1bx⇪cd", "", policy.CauseUntrackedEdit},
		{"x←1bcx", "", policy.CauseOtherKeys},
		{"1b!cd", "", policy.CauseEventsDropped},
		{"1bc§", "", policy.CauseSoftwareKeyboard},
	} {
		line := parseLine(t, c.typed)
		s, err := line.ExtractKnownSample(typist.LookupKeys("1bcd"))
		if !errors.Is(err, c.err) || formatGaps(s) != c.gaps || err == nil && !slices.Equal(s.Holds, []time.Duration{hold, hold, hold, hold}) {
			t.Errorf("%q: actual gaps %q and %v, expected %q and %v", c.typed, formatGaps(s), err, c.gaps, c.err)
		}
	}
}

func TestNewSampleKeyCountMustFitPassword(t *testing.T) {
	for _, c := range []struct {
		typed, password string
		fits            bool
	}{
		{"abcd", "wxyz", true}, // another layout
		{"ab[cd", "abêd", true},
		{"abcd", "abêd", true},
		{"abcde", "abcd", false},
		{"abcd", "abcde", false},
		{"abc", "abc", false},
		{strings.Repeat("a", 128), strings.Repeat("a", 128), true},
		{strings.Repeat("a", 129), strings.Repeat("a", 129), false},
	} {
		line := parseLine(t, c.typed)
		sequence, _, err := line.ExtractNewSample([]byte(c.password))
		if (err == nil) != c.fits || c.fits && !slices.Equal(sequence, typist.LookupKeys(c.typed)) {
			t.Errorf("%q for %q: %v", c.typed, c.password, err)
		}
	}
}

func TestRecoveryCodeIsExcludedFromSample(t *testing.T) {
	line := parseLine(t, "abcdwx-yz")
	line.TrimKeys(5)
	if s, err := line.ExtractKnownSample(typist.LookupKeys("abcd")); err != nil || formatGaps(s) != "111-" {
		t.Errorf("actual gaps %q and %v", formatGaps(s), err)
	}
	line.TrimKeys(19)
	if _, err := line.ExtractKnownSample(typist.LookupKeys("abcd")); !errors.Is(err, policy.CauseNothingTyped) {
		t.Errorf("result is %v", err)
	}
}

func TestUnreleasedKeyHasNoHold(t *testing.T) {
	all := parseStrokes("abcd")
	all[3].Up, all[4].Up = 0, 0
	line, _ := ApplyEdits(all, all[4].Down, 0)
	if s, err := line.ExtractKnownSample(typist.LookupKeys("abcd")); err != nil || s.Holds[3] != model.Missing || formatGaps(s) != "1111" {
		t.Errorf("actual holds %v, gaps %q and %v", s.Holds, formatGaps(s), err)
	}
}

func TestEnterMustBeFreshAndFromHardware(t *testing.T) {
	all := parseStrokes("abcd")
	enter := &all[4]
	for _, now := range []time.Duration{enter.Down + maxEnterAge + 1, enter.Down - 1} {
		if _, err := ApplyEdits(all, now, 0); !errors.Is(err, policy.CauseStale) {
			t.Errorf("%v after Enter: %v", now-enter.Down, err)
		}
	}
	enter.Software = true
	if _, err := ApplyEdits(all, enter.Down, 0); !errors.Is(err, policy.CauseSoftwareKeyboard) {
		t.Error(err)
	}
}

func TestLineWithoutEnterLacksOnlyLastGap(t *testing.T) {
	for _, typed := range []string{"abcd", "abcd^m"} {
		strokes := parseStrokes(typed)
		strokes = strokes[:len(strokes)-1]
		lastPress := strokes[len(strokes)-1].Down
		line, _ := ApplyEdits(strokes, lastPress+maxClickAge, 0)
		if s, err := line.ExtractKnownSample(typist.LookupKeys("abcd")); err != nil || formatGaps(s) != "111-" {
			t.Errorf("%q: actual gaps %q and %v", typed, formatGaps(s), err)
		}
		if _, err := ApplyEdits(strokes, lastPress+maxClickAge+1, 0); !errors.Is(err, policy.CauseStale) {
			t.Errorf("%q: the error is %v, expected a stale line", typed, err)
		}
	}
}

func TestDiscardedOrOldLineIsNoSample(t *testing.T) {
	const age = maxClickAge + step
	for name, c := range map[string]struct {
		typed            string
		age, promptStart time.Duration
	}{
		"erased by Ctrl-U":                {"abcd^u", 0, 0},
		"cancelled by Ctrl-C":             {"abcd^c", 0, 0},
		"renewed by Shift":                {"abcd⇧", maxClickAge, 0},
		"typed during a look-back prompt": {"abcd", age, step},
	} {
		strokes := parseStrokes(c.typed)
		strokes = strokes[:len(strokes)-1]
		line, err := ApplyEdits(strokes, strokes[len(strokes)-1].Down+c.age, c.promptStart)
		if _, sampleErr := line.ExtractKnownSample(typist.LookupKeys("abcd")); err == nil && sampleErr == nil {
			t.Errorf("%s: the line gave a sample", name)
		}
	}
}

func TestNewSampleOmitsWakeKeyBeforePrompt(t *testing.T) {
	strokes := parseStrokes(" abcd")
	line, _ := ApplyEdits(strokes, strokes[5].Down, strokes[1].Down)
	if sequence, _, err := line.ExtractNewSample([]byte("abcd")); err != nil || !slices.Equal(sequence, typist.LookupKeys("abcd")) {
		t.Errorf("the sequence has %d keys, and the error is %v", len(sequence), err)
	}
	if _, _, err := line.ExtractNewSample([]byte("abêd")); !errors.Is(err, policy.CauseKeyCount) {
		t.Errorf("with a possible dead key, the error is %v", err)
	}
}

func TestLookBackAllowsOlderEnter(t *testing.T) {
	strokes := parseStrokes("abcd")
	for age, expected := range map[time.Duration]error{maxLookBackAge: nil, maxLookBackAge + 1: policy.CauseStale} {
		if _, err := ApplyEdits(strokes, strokes[4].Down+age, strokes[4].Down+step); !errors.Is(err, expected) {
			t.Errorf("%v after Enter: the error is %v, expected %v", age, err, expected)
		}
	}
}

func TestPressTimesBelongToSampleKeys(t *testing.T) {
	line := parseLine(t, " ab⇧x\bcdzz")
	line.TrimKeys(2)
	expected := []time.Duration{time.Second + step, time.Second + 2*step, time.Second + 6*step, time.Second + 7*step}
	if actual := line.GetPressTimes(4); !slices.Equal(actual, expected) {
		t.Errorf("result is %v, expected %v", actual, expected)
	}
}
