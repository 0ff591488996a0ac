package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keytempo.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNoFileMeansSafeDefaults(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "missing"), writeConfig(t, ""), writeConfig(t, "# nothing\n")} {
		if c, err := Load(path); err != nil || !reflect.DeepEqual(c, Config{RelearnPeriod: 14 * day}) {
			t.Errorf("got %+v, %v", c, err)
		}
	}
}

func TestFileFormatVariants(t *testing.T) {
	const clean = "exempt_services = [\"sshd\", \"cups\"]\nrelearn_days = 7\nkeyboard_pipe = \"/run/keys\"\n"
	expected := Config{ExemptServices: []string{"sshd", "cups"}, RelearnPeriod: 7 * day, KeyboardPipe: "/run/keys"}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"upper case":      strings.Replace(clean, "sshd", "SSHD", 1),
		"blank lines":     "\n\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"no last newline": strings.TrimSpace(clean),
		"a ruled comment": strings.Replace(clean, "7", "7 # it's "+strings.Repeat("=.", maxKeys), 1),
	} {
		if c, err := Load(writeConfig(t, text)); err != nil || !reflect.DeepEqual(c, expected) || !c.Exempts("SshD") || c.Exempts("sudo") {
			t.Errorf("%s: got %+v, %v", name, c, err)
		}
	}
}

func TestOnlyKeysCountAsKeys(t *testing.T) {
	for text, expected := range map[string]int{
		`a = "b.c=\".d" # e.f`:           1,
		`"#".a.'b\'.c = {d = 1}`:         5,
		"a = \"\"\"\n.\"\"\"\"\nb.c = 1": 3,
		"a = '''\n#.'''\nb.c = 1":        3,
	} {
		if got := countKeys(text); got != expected {
			t.Errorf("%s: got %d, expected %d", text, got, expected)
		}
	}
}

func TestSoundAcceptsBooleanOrSocketPath(t *testing.T) {
	for value, expected := range map[string]Sound{`false`: {}, `true`: {Enabled: true}, `"/run/mic"`: {true, "/run/mic"}} {
		if c, err := Load(writeConfig(t, "sound = "+value)); err != nil || c.Sound != expected {
			t.Errorf("%s: got %+v, %v", value, c.Sound, err)
		}
	}
}

func TestErrorsHaveFileLineAndAllowedValues(t *testing.T) {
	const keys = "; the keys are exempt_services, look_back_services, allow_bluetooth_le, allow_remappers, relearn_days, keyboard_pipe, sound"
	for line, expected := range map[string]string{
		`relern_days = 3`:                `unknown key "relern_days"` + keys,
		`Relearn_Days = 3`:               `unknown key "Relearn_Days"` + keys,
		`[video]`:                        `unknown key "video"` + keys,
		`[[video]]`:                      `unknown key "video"` + keys,
		`video.on = true`:                `unknown key "video.on"` + keys,
		`[sound]`:                        "sound must be true, false, or",
		`sound.on = true`:                "sound must be true, false, or",
		`sound = "true"`:                 "sound must be true, false, or",
		`look_back_services = ["Sudo"]`:  "look_back_services must be a list",
		`allow_remappers = "yes"`:        "allow_remappers must be true or false",
		`sound = 1`:                      "sound must be true, false, or",
		`sound = "tcp:localhost"`:        "sound must be true, false, or",
		`sound = True`:                   "expected value but found \"True\"",
		`relearn_days = 0`:               "relearn_days must be a whole number from 1 to 90",
		`relearn_days = 91`:              "relearn_days must be a whole number from 1 to 90",
		`relearn_days = "7"`:             "relearn_days must be a whole number from 1 to 90",
		`relearn_days = 1.5`:             "relearn_days must be a whole number from 1 to 90",
		`relearn_days.x = 1`:             "relearn_days must be a whole number from 1 to 90",
		`exempt_services = "sshd"`:       "exempt_services must be a list of PAM service names",
		`exempt_services = ["sshd, su"]`: "exempt_services must be a list of PAM service names",
		`exempt_services = ["*"]`:        "exempt_services must be a list of PAM service names",
		`keyboard_pipe = "keys"`:         "keyboard_pipe must be the absolute path of a FIFO",
		`exempt_services = [sshd]`:       "expected value",
	} {
		for _, end := range []string{"\n", "\r\n"} {
			path := writeConfig(t, "# settings"+end+end+line+end)
			if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+":3: "+expected) {
				t.Errorf("%s: got %v", line, err)
			}
		}
	}
}

func TestUntrustedOrOversizedFilesAreRejected(t *testing.T) {
	writable := writeConfig(t, "")
	if err := os.Chmod(writable, 0o664); err != nil {
		t.Fatal(err)
	}
	for path, expected := range map[string]string{
		writable:    "can write to it",
		t.TempDir(): "regular file",
		writeConfig(t, strings.Repeat("#", maxSize+1)): "larger than 64 KiB",
	} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
