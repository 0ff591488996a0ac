// Package config reads keytempo's settings. With no file, the defaults are safe.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/BurntSushi/toml"
)

// DefaultPath is where the daemon looks for its settings.
const DefaultPath = "/etc/security/keytempo.toml"

const (
	// maxSize is far more than any list of services needs.
	maxSize = 64 << 10
	// maxKeys is far more than there are settings. The TOML library's memory
	// grows with the square of a file's nesting, to gigabytes within maxSize.
	maxKeys = 200
)

// Config is the daemon's settings.
type Config struct {
	// ExemptServices are PAM services that keytempo ignores, in lower case.
	ExemptServices []string
	// LookBackServices collect the password before they call PAM. Listing one
	// keeps keyboards open all the time.
	LookBackServices []string
	// AllowBluetoothLE trusts keyboards created through uhid. If it is nil, see TrustsUHID.
	AllowBluetoothLE *bool
	// AllowRemappers trusts keyboards created through uinput.
	AllowRemappers bool
	// RelearnPeriod is how long a new password's profile learns from every accepted login.
	RelearnPeriod time.Duration
	// KeyboardPipe, if set, is a FIFO that is read in place of all keyboards.
	KeyboardPipe string
	Sound        Sound
}

// Sound is whether, and from where, the loudness of strokes is recorded.
type Sound struct {
	Enabled bool
	// Socket, if set, is the one sound server to use, in place of the seat's.
	Socket string
}

const day = 24 * time.Hour

// Default returns the settings in force when there is no file.
func Default() Config { return Config{RelearnPeriod: 14 * day} }

// GetRelearnPeriod implements policy.Settings.
func (c Config) GetRelearnPeriod() time.Duration { return c.RelearnPeriod }

// Exempts reports whether the service is exempt. Like libpam, it ignores case.
func (c Config) Exempts(service string) bool {
	return slices.Contains(c.ExemptServices, strings.ToLower(service))
}

// LooksBack reports whether keys from before the service's prompt count.
func (c Config) LooksBack(service string) bool {
	return slices.Contains(c.LookBackServices, strings.ToLower(service))
}

// ForbidsLookBack reports whether the service may never use keys from before its
// prompt. Any user with a shell can start these, and would claim strokes typed elsewhere.
func (Config) ForbidsLookBack(service string) bool {
	return slices.Contains([]string{"sudo", "sudo-i", "su", "su-l", "polkit-1"}, strings.ToLower(service))
}

// TrustsUHID reports whether strokes from uhid devices count. By default they do if
// only root can create such a device.
func (c Config) TrustsUHID(rootOnly bool) bool {
	if c.AllowBluetoothLE == nil {
		return rootOnly
	}
	return *c.AllowBluetoothLE
}

// Load reads the file at path, or returns the defaults if there is none.
func Load(path string) (Config, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	if err != nil {
		return Config{}, err
	}
	defer file.Close()
	if err := checkTrusted(file); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return Config{}, err
	}
	if len(text) > maxSize {
		return Config{}, fmt.Errorf("%s: the file is larger than %d KiB", path, maxSize>>10)
	}

	c, err := parse(string(text))
	if parseErr, ok := errors.AsType[toml.ParseError](err); ok {
		return Config{}, fmt.Errorf("%s:%d: %s", path, parseErr.Position.Line, parseErr.Message)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// checkTrusted rejects a file that another user could edit, since its settings can
// disable enforcement.
func checkTrusted(file *os.File) error {
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
		return err
	}
	switch {
	case stat.Mode&syscall.S_IFMT != syscall.S_IFREG:
		return errors.New("it must be a regular file")
	case stat.Uid != 0 && int(stat.Uid) != os.Geteuid():
		return fmt.Errorf("it belongs to uid %d; it must belong to root", stat.Uid)
	case stat.Mode&0o022 != 0:
		return errors.New("others than its owner can write to it; run chmod go-w on it")
	}
	return nil
}

// stringOrComment extends an unterminated string to the end, so that no text is scanned
// twice.
var stringOrComment = regexp.MustCompile(`(?s)"""(\\.?|[^\\])*?("{3,5}|$)|'''.*?('{3,5}|$)|"(\\.|[^"\n])*"?|'[^'\n]*'?|#[^\n]*`)

// countKeys counts each part of a dotted key, and the keys of inline tables.
func countKeys(text string) int {
	stripped := stringOrComment.ReplaceAllString(text, "")
	return strings.Count(stripped, "=") + strings.Count(stripped, ".")
}

func parse(text string) (Config, error) {
	if countKeys(text) > maxKeys {
		return Config{}, fmt.Errorf("the file has more than %d keys; the keys are %s", maxKeys, formatKeyList())
	}
	var values map[string]toml.Primitive
	meta, err := toml.Decode(text, &values)
	if err != nil {
		return Config{}, err
	}
	c := Default()
	for _, key := range meta.Keys() {
		v := value{&meta, values[key[0]]}
		i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key[0] })
		if i < 0 {
			return Config{}, v.annotateError(key, fmt.Errorf("unknown key %q; the keys are %s", key.String(), formatKeyList()))
		}
		if !settings[i].set(&c, v) {
			return Config{}, v.annotateError(key, fmt.Errorf("%s must be %s", key[0], settings[i].allowed))
		}
	}
	return c, nil
}

func formatKeyList() string {
	var keys []string
	for _, s := range settings {
		keys = append(keys, s.key)
	}
	return strings.Join(keys, ", ")
}

// A value is what the file gives for a top-level key, not yet decoded.
type value struct {
	meta      *toml.MetaData
	primitive toml.Primitive
}

func decode[T bool | int | string | []string](v value) (decoded T, ok bool) {
	err := v.meta.PrimitiveDecode(v.primitive, &decoded)
	return decoded, err == nil
}

// annotateError attaches key's line to cause. The library reports a key's position only
// for an error returned while decoding that key.
func (v value) annotateError(key toml.Key, cause error) error {
	for _, part := range key[1:] {
		var table map[string]toml.Primitive
		if err := v.meta.PrimitiveDecode(v.primitive, &table); err != nil {
			return cause
		}
		v.primitive = table[part]
	}
	return cmp.Or(v.meta.PrimitiveDecode(v.primitive, &failingUnmarshaler{cause}), cause)
}

type failingUnmarshaler struct{ cause error }

func (r *failingUnmarshaler) UnmarshalTOML(any) error { return r.cause }
