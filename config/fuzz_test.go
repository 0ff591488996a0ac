package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// FuzzParse checks that no input panics, and that an accepted file yields only
// values that the daemon can rely on.
func FuzzParse(f *testing.F) {
	example, err := os.ReadFile("../packaging/keytempo.toml")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		string(example),
		"exempt_services = [\"SSHD\", 'cups']\nlook_back_services = [\"i3lock\"]\nrelearn_days = 90\n",
		"\ufeffallow_bluetooth_le = true\r\nallow_remappers = false\r\nkeyboard_pipe = \"/run/keys\"\r\nsound = \"/run/mic\"\r\n",
		`look_back_services = ["Sudo"]`, "relearn_days = 9223372036854775807", "[sound]\non = true", "[[video]]", `"" = 1`,
		"sound = {a.b = [{c = 1}]}", "keyboard_pipe = \"\"\"\n.\"\"\"\"", strings.Repeat("a.", maxKeys) + "b = 1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parse(text[:min(len(text), maxSize)])
		if err != nil {
			if !reflect.DeepEqual(c, Config{}) {
				t.Errorf("got %+v together with %v", c, err)
			}
			return
		}
		if c.RelearnPeriod < day || c.RelearnPeriod > 90*day {
			t.Errorf("accepted a relearning period of %v", c.RelearnPeriod)
		}
		for _, path := range []string{c.KeyboardPipe, c.Sound.Socket} {
			if path != "" && !filepath.IsAbs(path) {
				t.Errorf("accepted the relative path %q", path)
			}
		}
		for _, service := range slices.Concat(c.ExemptServices, c.LookBackServices) {
			if service == "" || service != strings.ToLower(service) || strings.ContainsAny(service, "/* \n") {
				t.Errorf("accepted the service name %q", service)
			}
		}
		if c.LooksBack("sudo") || c.LooksBack("su") {
			t.Errorf("accepted look_back_services %q", c.LookBackServices)
		}
	})
}
