package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keytempo/cmd/keytempo/doctor"
	"keytempo/cmd/keytempo/stack"
	"keytempo/daemon/api"
)

// A scratchRoot holds the files of a correctly configured host, until a test mutates one.
type scratchRoot struct {
	t   *testing.T
	dir string
	env []string
}

const (
	moduleLine   = stack.ModuleLine + "\n"
	debianRest   = "auth [success=1 default=ignore] pam_unix.so\nauth requisite pam_deny.so\nauth required pam_permit.so\n"
	commonAuth   = "etc/pam.d/common-auth"
	settingsFile = "etc/security/keytempo.toml"
	busPolicy    = "usr/share/dbus-1/system.d/" + api.Name + ".conf"
	activation   = "usr/share/dbus-1/system-services/" + api.Name + ".service"
	moduleFile   = "usr/lib/x86_64-linux-gnu/security/pam_keytempo.so"
)

func newScratchRoot(t *testing.T) *scratchRoot {
	r := &scratchRoot{t: t, dir: t.TempDir()}
	for _, path := range []string{busPolicy, activation} {
		shipped, err := os.ReadFile(filepath.Join(sourceDir, "packaging", filepath.Base(path)))
		r.requireNoError(err)
		r.writeFile(path, string(shipped))
	}
	r.writeFile(moduleFile, "")
	r.writeFile(commonAuth, moduleLine+debianRest)
	r.writeFile("etc/pam.d/su", "auth sufficient pam_rootok.so\n@include common-auth\n")
	r.writeFile("etc/pam.d/login", "@include common-auth\n")
	r.addKeyboard("event0", "platform/i8042")
	return r
}

func (r *scratchRoot) requireNoError(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *scratchRoot) joinPath(name string) string { return filepath.Join(r.dir, name) }

func (r *scratchRoot) writeFile(name, text string) {
	r.requireNoError(os.MkdirAll(filepath.Dir(r.joinPath(name)), 0o700))
	r.requireNoError(os.WriteFile(r.joinPath(name), []byte(text), 0o600))
}

// addKeyboard adds a keyboard, as sysfs shows one.
func (r *scratchRoot) addKeyboard(node, parent string) {
	device := "devices/" + parent + "/" + node
	r.writeFile("dev/input/"+node, "")
	r.writeFile("sys/"+device+"/device/name", node+"\x1b[2J\n")
	r.writeFile("sys/"+device+"/device/capabilities/key", "fffffffe\n")
	r.requireNoError(os.MkdirAll(r.joinPath("sys/class/input"), 0o700))
	r.requireNoError(os.Symlink("../../"+device, r.joinPath("sys/class/input/"+node)))
}

// runDoctor returns the output and the exit status.
func (r *scratchRoot) runDoctor(f *fixture, flags ...string) (string, int) {
	c := f.NewCommand("keytempo", append([]string{"doctor", "--root", r.dir}, flags...)...)
	c.Env = append(c.Env, r.env...)
	output, err := c.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		r.requireNoError(err)
	}
	return string(output), c.ProcessState.ExitCode()
}

type mutation func(*scratchRoot)

func withFile(name, text string) mutation { return func(r *scratchRoot) { r.writeFile(name, text) } }
func withoutFile(name string) mutation {
	return func(r *scratchRoot) { r.requireNoError(os.Remove(r.joinPath(name))) }
}
func withMode(name string, mode os.FileMode) mutation {
	return func(r *scratchRoot) { r.requireNoError(os.Chmod(r.joinPath(name), mode)) }
}

var misconfigurations = map[string]struct {
	mutate    mutation
	level     doctor.Level
	text, fix string
}{
	"no line": {withFile(commonAuth, debianRest), doctor.Problem, "no PAM service has keytempo's line", "keytempo setup"},
	"line after the password check": {withFile(commonAuth, debianRest+moduleLine),
		doctor.Problem, "common-auth:1: pam_unix.so can prompt before", "common-auth:4: delete this line"},
	"password check before the included line": {withFile("etc/pam.d/login", "auth sufficient pam_ldap.so\n@include common-auth\n"),
		doctor.Problem, "login:1: pam_ldap.so can succeed past", `no edit is safe, because in the service "su"`},
	"optional control": {withFile(commonAuth, "auth optional pam_keytempo.so\n"+debianRest),
		doctor.Problem, "common-auth:1: the control field is optional", stack.ModuleControl},
	"control field in capitals": {withFile(commonAuth, strings.Replace(moduleLine, "die", "DIE", 1)+debianRest),
		doctor.Problem, "default=DIE], which can", stack.ModuleControl},
	"line pasted with a carriage return": {withFile(commonAuth, stack.ModuleLine+"\r\n"+debianRest),
		doctor.Problem, "common-auth:1: the line ends in a carriage return", "Unix line endings"},
	"line twice": {withFile("etc/pam.d/login", moduleLine+"@include common-auth\n"),
		doctor.Problem, "common-auth:1: the line comes twice", "delete"},
	"line before faillock": {withFile(commonAuth, moduleLine+"auth required pam_faillock.so preauth\n"+debianRest),
		doctor.Warning, "before pam_faillock.so preauth", "common-auth:3: before this line"},
	"jump to the password check": {withFile("etc/pam.d/login", "auth [success=1 default=ignore] pam_succeed_if.so uid < 2000\n@include common-auth\n"),
		doctor.Problem, "login:1: pam_succeed_if.so can succeed past keytempo's line", "[success=ignore default=ignore] pam_succeed_if.so"},
	"jump not lengthened": {withFile(commonAuth, "auth [success=2 default=ignore] pam_fprintd.so\n"+moduleLine+debianRest),
		doctor.Problem, "pam_fprintd.so can accept a login that the stack then refuses", "[success=3 default=ignore] pam_fprintd.so"},
	"fingerprint first": {withFile(commonAuth, "auth [success=3 default=ignore] pam_fprintd.so\n"+moduleLine+debianRest),
		doctor.Warning, "pam_fprintd.so admits a login without", "if that is meant"},
	"service without the line": {withFile("usr/lib/pam.d/vlock", "# Its own.\nauth required pam_unix.so\n"),
		doctor.Problem, `"vlock" accepts a password without`, "vlock:2"},
	"locker without look-back": {withFile("etc/pam.d/swaylock", "auth include login\n"),
		doctor.Warning, "swaylock collects the password", "look_back_services"},
	"daemon down": {func(r *scratchRoot) { r.env = []string{"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + r.joinPath("no-bus")} },
		doctor.Problem, "keytempod is not answering", "systemctl enable --now keytempod"},
	"no bus policy": {withoutFile(busPolicy), doctor.Problem, "no bus policy lets root own", "systemctl reload dbus"},
	"anyone may own the name": {withFile("etc/dbus-1/system.d/open.conf", `<busconfig><policy context="default"><allow own="*"/></policy></busconfig>`),
		doctor.Problem, "open.conf lets users other than root own", `<allow own="*"/>`},
	"a policy without root's name": {withFile(busPolicy, `<busconfig><policy user="root"><allow own="`+api.Name+`"/></policy></busconfig>`),
		doctor.Problem, "root own and call " + api.RootName, "systemctl reload dbus"},
	"anyone may own root's name": {withFile("etc/dbus-1/system.d/open.conf", `<busconfig><policy context="default"><allow own="`+api.RootName+`"/></policy></busconfig>`),
		doctor.Problem, "open.conf lets users other than root own", api.RootName},
	"no activation": {withoutFile(activation), doctor.Warning, "the bus cannot start the daemon", "install"},
	"no keyboard":   {withoutFile("dev/input/event0"), doctor.Problem, "no trusted keyboard", "connect one"},
	"remapper": {func(r *scratchRoot) { r.addKeyboard("event1", "virtual/input/input9") },
		doctor.Warning, `the keyboard "event1\x1b[2J" is a virtual device`, "allow_remappers"},
	"keyboard that anyone can write": {withMode("dev/input/event0", 0o666), doctor.Problem, "anyone can write to", "chmod o-rw"},
	"user in the input group": {func(r *scratchRoot) {
		withMode("dev/input/event0", 0o660)(r)
		r.writeFile("group", fmt.Sprintf("input:x:%d:bob\n", os.Getegid()))
		r.env = []string{"NSS_WRAPPER_GROUP=" + r.joinPath("group")}
	}, doctor.Warning, `"bob" can write to input devices`, "gpasswd"},
	"open uinput that is trusted": {func(r *scratchRoot) {
		r.writeFile(settingsFile, "allow_remappers = true")
		r.writeFile("dev/uinput", "")
		withMode("dev/uinput", 0o666)(r)
	}, doctor.Problem, "dev/uinput, and so inject keystrokes", "chmod o-rw"},
	"no sound server": {withFile(settingsFile, "sound = true"), doctor.Warning, "no sound server is running", "PulseAudio"},
	"no module":       {withoutFile(moduleFile), doctor.Problem, "pam_keytempo.so is not in libpam's module directory", "install"},
	"writable module": {withMode(moduleFile, 0o666), doctor.Problem, "users other than root can write to", "chmod go-w"},
	"store closed to lockers": {func(r *scratchRoot) { r.requireNoError(os.MkdirAll(r.joinPath("var/lib/keytempo"), 0o700)) },
		doctor.Problem, "var/lib/keytempo has mode 0700", "chmod 711"},
	"mistyped setting":  {withFile(settingsFile, "\nsuond = true"), doctor.Problem, `keytempo.toml:2: unknown key "suond"`, "systemctl reload"},
	"test pipe left on": {withFile(settingsFile, `keyboard_pipe = "/run/keys"`), doctor.Problem, "keyboard_pipe is set", "delete keyboard_pipe"},
}

func TestDoctorReportsExactlyOneFindingPerMisconfiguration(t *testing.T) {
	f := newFixture(t)
	for name, expected := range misconfigurations {
		t.Run(name, func(t *testing.T) {
			r := newScratchRoot(t)
			expected.mutate(r)
			output, status := r.runDoctor(f, "--json")
			var findings []doctor.Finding
			r.requireNoError(json.Unmarshal([]byte(output), &findings))
			findings = slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.OK })
			if len(findings) != 1 || findings[0].Level != expected.level ||
				!strings.Contains(findings[0].Text, expected.text) || !strings.Contains(findings[0].Fix, expected.fix) {
				t.Errorf("findings are %+v, expected one %s with %q and the fix %q", findings, expected.level, expected.text, expected.fix)
			}
			if (status == 5) != (expected.level == doctor.Problem) {
				t.Errorf("exit status is %d for a %s", status, expected.level)
			}
		})
	}
}

func TestDoctorReportsOKOnCorrectHost(t *testing.T) {
	f, r := newFixture(t), newScratchRoot(t)
	r.writeFile("etc/pam.d/sshd", "auth required pam_unix.so\n")
	r.writeFile(settingsFile, `exempt_services = ["sshd"]`)
	output, status := r.runDoctor(f)
	if status != 0 || strings.Count("\n"+output, "\nok ") != strings.Count(output, "\n") || strings.Contains(output, "\x1b") {
		t.Errorf("exit status %d:\n%s", status, output)
	}
}
