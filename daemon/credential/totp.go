package credential

import (
	"crypto/subtle"
	"encoding/base32"
	"errors"
	"fmt"
	"image/color"
	"strings"
	"time"

	"github.com/boombuler/barcode/qr"
	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"keytempo/daemon/api"
)

// The parameters are RFC 6238's defaults, with SHA-1, which every authenticator app supports.
const (
	totpDigitCount = 6
	totpPeriod     = 30 // seconds
	totpDriftSteps = 1

	// RFC 4226 asks for 16 bytes, but many services have issued 10.
	minSecretSize, maxSecretSize = 10, 128
)

var secretEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// GenerateSecret returns a new secret, in the forms that an authenticator app takes.
func GenerateSecret(accountLabel string) (api.TOTPSetup, error) {
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "keytempo", AccountName: accountLabel})
	if err != nil {
		return api.TOTPSetup{}, fmt.Errorf("generate a TOTP secret: %w", err)
	}
	// The defaults are left out, so that the QR code fits a console of 25 lines.
	uri, _, _ := strings.Cut(key.URL(), "?")
	setup := api.TOTPSetup{Secret: key.Secret(), URI: uri + "?secret=" + key.Secret()}
	code, err := qr.Encode(setup.URI, qr.L, qr.Auto)
	if err != nil {
		return api.TOTPSetup{}, fmt.Errorf("encode a QR code: %w", err)
	}
	for y := range code.Bounds().Dy() {
		row := make([]bool, code.Bounds().Dx())
		for x := range row {
			row[x] = color.GrayModel.Convert(code.At(x, y)) == color.Gray{}
		}
		setup.QRModules = append(setup.QRModules, row)
	}
	return setup, nil
}

// ParseSecret returns the canonical form of a base32 secret, which may be in either
// case, grouped by spaces or dashes, or padded. Its errors quote nothing of text.
func ParseSecret(text string) (string, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, "-", "")), ""))
	text = strings.TrimRight(text, "=")
	secret, err := secretEncoding.DecodeString(text)
	if err != nil || secretEncoding.EncodedLen(len(secret)) != len(text) {
		return "", errors.New("the secret is not base32: expected the letters A to Z and the digits 2 to 7, and nothing else")
	}
	if len(secret) < minSecretSize || len(secret) > maxSecretSize {
		return "", fmt.Errorf("the secret is %d bytes, expected %d to %d", len(secret), minSecretSize, maxSecretSize)
	}
	return secretEncoding.EncodeToString(secret), nil
}

// FindSteps returns the time steps near now at which secret gives code.
func FindSteps(secret string, code []byte, now time.Time) (steps []int64) {
	current := now.Unix() / totpPeriod
	for step := current - totpDriftSteps; step <= current+totpDriftSteps; step++ {
		expected, err := hotp.GenerateCode(secret, uint64(step))
		if err == nil && subtle.ConstantTimeCompare([]byte(expected), code) == 1 {
			steps = append(steps, step)
		}
	}
	return steps
}

// findDigits returns the last totpDigitCount bytes of text if they are digits, or nil.
func findDigits(text []byte) []byte {
	if len(text) < totpDigitCount {
		return nil
	}
	digits := text[len(text)-totpDigitCount:]
	for _, b := range digits {
		if b < '0' || b > '9' {
			return nil
		}
	}
	return digits
}
