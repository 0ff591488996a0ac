package stack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

const debianRest = "[success=1 default=ignore] pam_unix.so\nrequisite pam_deny.so\nrequired pam_permit.so\n"

// buildSystem parses a txtar archive of services. Each line has "auth" implied,
// and LINE stands for keytempo's. Text before the first header is the service "login".
func buildSystem(archiveText string) *System {
	archive := txtar.Parse([]byte(archiveText))
	system := newSystem("/", nil)
	for _, file := range append(archive.Files, txtar.File{Name: "login", Data: archive.Comment}) {
		var text strings.Builder
		for line := range strings.Lines(string(file.Data)) {
			text.WriteString("auth " + strings.Replace(line, "LINE", ModuleControl+" "+ModuleName, 1))
		}
		if text.Len() > 0 {
			system = system.WithFile(file.Name, text.String())
		}
	}
	return system
}

func analyzeAll(system *System) *Analysis { return system.Analyze(func(string) bool { return false }) }

var adviceCases = map[string]struct {
	services string
	kinds    []Kind // of all findings, without repeats
	fix      string // part of the first finding's advice
}{
	"substack jump counts as one line": {"LINE\n[success=1 default=ignore] pam_unix.so\nsubstack two\nrequired pam_permit.so\n-- two --\nrequired pam_deny.so\nrequired pam_deny.so\n", nil, ""},
	"include jump counts each line":    {"LINE\n[success=1 default=ignore] pam_unix.so\ninclude two\nrequired pam_permit.so\n-- two --\nrequired pam_deny.so\nrequired pam_deny.so\n", []Kind{Lockout}, "correct the control"},
	"done ends only its substack":      {"substack first\nLINE\n" + debianRest + "-- first --\nsufficient pam_fprintd.so\n", nil, ""},
	"die in a substack persists":       {"substack inner\nsufficient pam_sss.so\n-- inner --\nLINE\nsufficient pam_unix.so\n", nil, ""},
	"reset discards the refusal":       {"LINE\n[default=reset] pam_echo.so\nrequired pam_unix.so\n", []Kind{Bypass}, "login:3: before this line"},
	"reset in a substack keeps it":     {"LINE\nsubstack inner\nrequired pam_unix.so\n-- inner --\n[default=reset] pam_echo.so\n", nil, ""},
	"missing include fails the stack":  {"LINE\nrequired pam_unix.so\ninclude absent\n", []Kind{Lockout}, "cannot load absent, which login:3"},
	"include loop fails the stack":     {"include login\n", nil, ""},
	"jump past the end":                {"LINE\n[success=2 default=ignore] pam_unix.so\nrequisite pam_deny.so\n", []Kind{Lockout}, "correct the control"},
	"jump onto pam_deny in setcred":    {"LINE\n[default=1] pam_deny.so\nrequisite pam_deny.so\nrequired pam_unix.so\n", []Kind{Lockout}, "correct the control"},
	"wrong password reaches permit":    {"LINE\nsufficient pam_unix.so\nrequired pam_permit.so\n", []Kind{WrongPassword}, "correct the control"},
	"permit above the line":            {"sufficient pam_permit.so\nLINE\n" + debianRest, []Kind{Bypass}, "no edit is safe"},
	"group without a password":         {"sufficient pam_succeed_if.so user ingroup nopasswdlogin\nLINE\n" + debianRest, []Kind{Passwordless}, "if that is meant"},
	"unknown module admits":            {"sufficient pam_acme.so\nLINE\n" + debianRest, []Kind{Bypass}, "login:1: before this line"},
	"unknown module prompts":           {"required pam_acme.so\nLINE\n" + debianRest, []Kind{EarlyPrompt}, "login:1: before this line"},
	"unknown module after a token":     {"[success=3 default=ignore] pam_fprintd.so\nLINE\n" + debianRest + "required pam_acme.so\n", []Kind{Passwordless}, "if that is meant"},
	"unknown optional module alone":    {"optional pam_acme.so\n", []Kind{MissingLine}, "login:1: before this line"},
	"unknown module in an autologin":   {"optional pam_acme.so\nrequired pam_permit.so\n", nil, ""},
	"pam_exec reads the password":      {"optional pam_exec.so expose_authtok /bin/true\nrequired pam_unix.so\n", []Kind{MissingLine}, "login:1: before this line"},
	"one-time code at its own prompt":  {"required pam_google_authenticator.so\nLINE\nrequired pam_unix.so\n", nil, ""},
	"pam_oath splits the field":        {"LINE\nrequired pam_oath.so try_first_pass\nrequired pam_unix.so\n", []Kind{TokenConflict}, "separately"},
	"use_first_pass after the line":    {"LINE\nrequired pam_unix.so use_first_pass nullok\n", []Kind{MissingToken}, "auth required pam_unix.so nullok try_first_pass"},
	"use_first_pass after pam_unix":    {"LINE\nsufficient pam_unix.so\nrequired pam_sss.so use_first_pass\n", nil, ""},
	"kerberos gains try_first_pass": {"[success=3 default=ignore] pam_krb5.so\nLINE\n" + debianRest, []Kind{Bypass},
		"login:1: replace this line with\n    auth [success=2 default=ignore] pam_krb5.so try_first_pass\nlogin:2: delete this line"},
	"stale jump of a password module": {"[success=2 default=ignore] pam_acme.so\nLINE\n" + debianRest, []Kind{Lockout, EarlyPrompt},
		ModuleLine + "\nlogin:2: delete this line"},
	"warning caused by a nested fix": {"[success=2 default=ignore] pam_krb5.so\nLINE\n" + debianRest, []Kind{Lockout, EarlyPrompt},
		"auth [success=2 default=ignore] pam_krb5.so try_first_pass"},
	"fingerprint stays first": {"[success=2 default=ignore] pam_fprintd.so\n" + debianRest, []Kind{MissingLine},
		"auth [success=3 default=ignore] pam_fprintd.so\nlogin:2: before this line"},
	"conditions that skip pam_unix": {"requisite pam_faillock.so preauth\n[default=1 success=ok] pam_usertype.so\n[default=1 success=ok] pam_localuser.so\n" +
		"sufficient pam_unix.so\nsufficient pam_sss.so\nrequired pam_deny.so\n", []Kind{MissingLine}, "login:2: before this line"},
	"jump over the shared include": {"[success=1 default=ignore] pam_rootok.so\ninclude common-auth\nrequired pam_permit.so\n-- common-auth --\nrequired pam_unix.so\n",
		[]Kind{MissingLine, IncludedFileOnly}, "common-auth:1: before this line, which loads pam_unix.so, put\n    " + ModuleLine + "\nlogin:1: replace this line with\n    auth [success=2"},
	"wallet above the shared line": {"optional pam_kwallet5.so\ninclude common-auth\n-- su --\ninclude common-auth\n-- common-auth --\nLINE\n" + debianRest,
		[]Kind{EarlyPrompt}, "login:1: delete this line\nlogin:2: after this line, which includes common-auth, put\n    auth optional pam_kwallet5.so"},
	"password above the shared line": {"sufficient pam_ldap.so\ninclude common-auth\n-- su --\ninclude common-auth\n-- common-auth --\nLINE\n" + debianRest,
		[]Kind{Bypass}, `no edit is safe, because in the service "su"`},
	"own line and a shared file without": {"LINE\ninclude common-auth\n-- su --\ninclude common-auth\n-- sudo --\ninclude common-auth\n-- common-auth --\n" + debianRest,
		[]Kind{MissingLine, IncludedFileOnly}, "login:1: delete this line"},
	"included service without the line": {"required pam_acme.so\n-- i3lock --\nLINE\ninclude login\n", []Kind{MissingLine}, "i3lock:1: delete this line"},
	"line above a smart card alone":     {"LINE\nrequired pam_pkcs11.so\n", []Kind{NoPasswordCheck}, "login:1: delete this line"},
	"pam_sss offers card and password":  {"sufficient pam_sss.so allow_missing_name\nsufficient pam_unix.so\n", []Kind{MissingLine}, "login:1: before this line"},
	"jump on ignore breaks setcred":     {"[ignore=1 default=die] pam_keytempo.so\nrequisite pam_deny.so\nrequired pam_unix.so\n", []Kind{WrongControl}, "no edit is safe"},
}

func TestPlanFixes(t *testing.T) {
	for name, expected := range adviceCases {
		t.Run(name, func(t *testing.T) {
			advice := analyzeAll(buildSystem(expected.services)).PlanFixes()
			var kinds []Kind
			for _, item := range advice {
				kinds = append(kinds, item.Kind)
			}
			if !slices.Equal(slices.Compact(kinds), expected.kinds) {
				t.Fatalf("findings are %v, expected kinds %v", advice, expected.kinds)
			}
			if advice != nil {
				if fix := strings.Join(advice[0].Edits, "\n") + advice[0].Alternative; !strings.Contains(fix, expected.fix) {
					t.Errorf("fix is\n%s\nexpected it to contain\n%s", fix, expected.fix)
				}
			}
		})
	}
}

// The archives hold stacks in the style of each distribution, with the line where setup puts it.
func TestStockStacksHaveNoProblem(t *testing.T) {
	for _, name := range []string{"debian", "fedora"} {
		text, err := os.ReadFile("testdata/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		analysis := analyzeAll(buildSystem(string(text)))
		for _, f := range analysis.ListFindings() {
			if f.Kind != Passwordless || f.Line.Module == "pam_rootok.so" {
				t.Errorf("%s, %s: %s", name, f.Service, f)
			}
		}
		if !slices.Contains(analysis.ListGuardedServices(), "su") {
			t.Errorf("%s: su is not among the guarded services", name)
		}
	}
}

// Each was tried with libpam 1.5.2.
func TestParseFileMatchesLibpam(t *testing.T) {
	for text, expected := range map[string]string{
		"AUTH Required pam_a.so":                              "required pam_a.so",
		"auth [ success = 1\tdefault=bad ] pam_a.so":          "[success=1 default=bad] pam_a.so",
		"auth success=1 pam_a.so":                             "[success=1] pam_a.so",
		"auth [success=1]pam_a.so":                            "[success=1] pam_a.so",
		"auth [SUCCESS=ok] pam_a.so":                          "[SUCCESS=ok] pam_a.so",
		"auth required pam_a.so\r\n":                          "required pam_a.so\r",
		"auth required \\\n# why\n\n pam_a.so":                "required pam_a.so",
		"auth required pam_a.so \\ # why\nauth optional b.so": "required pam_a.so, optional b.so",
	} {
		var parsed []string
		for _, line := range parseFile("", text) {
			parsed = append(parsed, line.control+" "+line.Module)
		}
		if strings.Join(parsed, ", ") != expected {
			t.Errorf("%q was parsed as %q, expected %q", text, parsed, expected)
		}
	}
}

func writeRoot(t *testing.T, files, links map[string]string) string {
	t.Helper()
	root := t.TempDir()
	var err error
	for name, text := range files {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	for name, target := range links {
		err = errors.Join(err, os.Symlink(target, filepath.Join(root, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestLoadRootResolvesIncludesAndLinksUnderTheRoot(t *testing.T) {
	const unguarded = "-auth required pam_unix.so\n"
	system := LoadRoot(writeRoot(t, map[string]string{
		"etc/pam.d/other":       ModuleLine + "\n" + unguarded,
		"etc/pam.d/site":        "auth include /opt/common\n",
		"etc/pam.d/README":      unguarded,
		"etc/pam.d/old.pacsave": unguarded,
		"etc/pam.d/passwd":      "password required pam_unix.so\n",
		"opt/common":            unguarded,
		"srv/stacks/linked":     unguarded,
		"usr/lib/pam.d/other":   unguarded,
		"usr/etc/pam.d/vendor":  unguarded,
	}, map[string]string{"etc/pam.d/linked": "/etc/stacks/linked", "etc/stacks": "/srv/stacks", "etc/pam.d/loop": "loop"}))
	if services := analyzeAll(system).ListServicesWith(MissingLine); !slices.Equal(services, []string{"linked", "site", "vendor"}) {
		t.Errorf("services without the line are %v", services)
	}
	if !system.HasModule("passwd") || system.HasModule("site") {
		t.Error(`only a service without auth lines must fall back to "other"`)
	}
}

func TestMissingModuleFailsOnlyWhereItsControlSaysSo(t *testing.T) {
	const guarded = ModuleLine + "\nauth required pam_unix.so\n"
	services := analyzeAll(LoadRoot(writeRoot(t, map[string]string{
		"lib/security/pam_permit.so": "", "lib/security/pam_unix.so": "",
		"etc/pam.d/broken":  guarded + "-auth required pam_u2f.so\n",
		"etc/pam.d/working": guarded + "-auth optional pam_kwallet5.so\n",
	}, nil))).ListServicesWith(Lockout)
	if !slices.Equal(services, []string{"broken"}) {
		t.Errorf("services with a lockout are %v, expected only broken", services)
	}
}

func TestPlanRemovalShortensOnlyJumpsThatCountedTheLine(t *testing.T) {
	for length, expected := range map[int]string{
		3: "login:1: replace this line with\n    auth [success=2 default=ignore] pam_fprintd.so\nlogin:2: delete this line",
		2: "login:2: delete this line",
	} {
		system := buildSystem(fmt.Sprintf("[success=%d default=ignore] pam_fprintd.so\nLINE\n%s", length, debianRest))
		if edits := strings.Join(system.PlanRemoval(), "\n"); edits != expected {
			t.Errorf("success=%d: edits are\n%s\nexpected\n%s", length, edits, expected)
		}
	}
}

// This stack has over 2^100 paths, so an exponential evaluation would time out.
func TestEvaluationIsPolynomial(t *testing.T) {
	services := strings.Repeat("[success=1 auth_err=reset default=ok] pam_succeed_if.so\n", 200) + "required pam_env.so\n" + debianRest
	if advice := analyzeAll(buildSystem(services)).PlanFixes(); len(advice) != 1 || advice[0].Edits == nil {
		t.Errorf("advice is %v, expected one fix", advice)
	}
	if findings := analyzeAll(buildSystem(strings.Repeat("include login\n", 9))).ListFindings(); len(findings) != 1 || findings[0].Kind != TooLarge {
		t.Errorf("findings for 9^15 includes are %v, expected TooLarge", findings)
	}
}

func FuzzPlanFixes(f *testing.F) {
	for _, c := range adviceCases {
		f.Add(c.services)
	}
	f.Fuzz(func(t *testing.T, services string) {
		system := buildSystem(services)
		for _, item := range analyzeAll(system).PlanFixes() {
			if (item.Edits == nil) == (item.Alternative == "") {
				t.Errorf("%s: expected either edits or an alternative, got %q and %q", item, item.Edits, item.Alternative)
			}
		}
		if edits := system.PlanRemoval(); (edits == nil) != (system.FindLines(ModuleName) == nil && system.CheckLineEndings() == nil) {
			t.Errorf("removal is %q", edits)
		}
	})
}
