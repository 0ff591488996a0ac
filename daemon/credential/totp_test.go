package credential

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const rfcSecret = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ" // "12345678901234567890"

// The codes are the last six digits of RFC 6238's test vectors for SHA-1.
func TestFindStepsAllowsOneStepOfDrift(t *testing.T) {
	for seconds, code := range map[int64]string{1111111109: "081804", 1234567890: "005924", 2000000000: "279037", 20000000000: "353130"} {
		for drift := int64(-2); drift <= 2; drift++ {
			var expected []int64
			if -1 <= drift && drift <= 1 {
				expected = []int64{seconds / 30}
			}
			if steps := FindSteps(rfcSecret, []byte(code), time.Unix(seconds+30*drift, 0)); !slices.Equal(steps, expected) {
				t.Errorf("time %d, drift %d: steps are %v, expected %v", seconds, drift, steps, expected)
			}
		}
	}
}

func TestParseSecret(t *testing.T) {
	for text, expected := range map[string]string{
		rfcSecret + "\r\n": rfcSecret,
		"\n gezd gnbv-GY3T qojq\tGEZDGNBVGY3TQOJQ\n\n": rfcSecret,
		"GEZDGNBVGY3TQOJQGEZDGNBVGY======":             "GEZDGNBVGY3TQOJQGEZDGNBVGY",
		"":                                             "",
		"GEZDGNBV":                                     "",
		rfcSecret + "A":                                "",
		"0123456789abcdef0123456789abcdef":             "",
		"otpauth://totp/x?secret=" + rfcSecret:         "",
		strings.Repeat(rfcSecret, 7):                   "",
	} {
		if secret, err := ParseSecret(text); secret != expected || (err == nil) != (expected != "") {
			t.Errorf("%q: result is %q, %v; expected %q", text, secret, err, expected)
		}
	}
}

func TestGeneratedQRCodeFitsConsole(t *testing.T) {
	setup, err := GenerateSecret("alice@laptop-0042")
	if _, parseErr := ParseSecret(setup.Secret); err != nil || parseErr != nil || !strings.HasSuffix(setup.URI, "?secret="+setup.Secret) {
		t.Fatalf("setup has the URI %q, with errors %v and %v", setup.URI, err, parseErr)
	}
	// A finder pattern is a dark ring, a light ring and a dark centre.
	if m := setup.QRModules; len(m) > 37 || !m[0][0] || m[1][1] || !m[3][3] {
		t.Errorf("the QR code has %d rows, or no finder pattern", len(m))
	}
}
