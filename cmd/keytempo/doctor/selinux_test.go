package doctor

import (
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	auditLogFile = "var/log/audit/audit.log"
	policyFile   = "etc/selinux/default/policy/policy.34"
	// The policy file of each test tree is older than its boot.
	bootTime = 1_800_000_000
)

// A selinuxTree is the files and labels of a healthy enforcing system, with changes.
type selinuxTree struct {
	files  map[string]string // "" deletes the file
	labels map[string]string
}

func (tree selinuxTree) build(t *testing.T) selinuxSystem {
	root := t.TempDir()
	files := map[string]string{
		"sys/fs/selinux/enforce": "1",
		"etc/selinux/config":     "SELINUX=enforcing\nSELINUXTYPE=default\n",
		policyFile:               "\x00keytempod_exec_t\x00",
		"proc/stat":              fmt.Sprintf("cpu 1\nbtime %d\n", bootTime),
		"proc/7/attr/current":    "system_u:system_r:keytempod_t:s0\x00",
		"usr/sbin/keytempod":     "program",

		"var/lib/keytempo/enforced/1000-alice":                      "marker",
		"sys/fs/cgroup/system.slice/keytempod.service/cgroup.procs": "7\n",
	}
	maps.Copy(files, tree.files)
	for name, text := range files {
		if text == "" {
			continue
		}
		path, modified := filepath.Join(root, name), time.Unix(bootTime-100, 0)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, modified, modified); err != nil {
			t.Fatal(err)
		}
	}
	return selinuxSystem{root, func(path string) string { return tree.labels[strings.TrimPrefix(path, root+"/")] }}
}

func formatAVC(secondsAfterBoot int, permissions, details, source, target, class string) string {
	return fmt.Sprintf("type=AVC msg=audit(%d.250:9): avc:  denied  { %s } for  pid=9 %s scontext=system_u:system_r:%s:s0-s0:c0.c1023 "+
		"tcontext=system_u:object_r:%s:s0 tclass=%s permissive=0\n", bootTime+secondsAfterBoot, permissions, details, source, target, class)
}

func withAuditLog(text string) selinuxTree {
	return selinuxTree{files: map[string]string{auditLogFile: text}}
}

var (
	memfdDenial = formatAVC(5, "map", `comm="login"`, "my_login_t", "keytempo_tmpfs_t", "file")
	busDenial   = fmt.Sprintf("type=USER_AVC msg=audit(%d.250:9): pid=3 uid=100 subj=system_u:system_r:system_dbusd_t:s0 "+
		"msg='avc:  denied  { send_msg } for  scontext=system_u:system_r:local_login_t:s0 tcontext=system_u:system_r:initrc_t:s0 "+
		"tclass=dbus permissive=0 exe=\"/usr/bin/dbus-broker\" sauid=100 hostname=? addr=? terminal=?'\n", bootTime+5)
)

func TestSELinuxFindings(t *testing.T) {
	const loadFix = "/usr/libexec/keytempo/selinux-module load"
	encodedPath := "path=" + strings.ToUpper(hex.EncodeToString([]byte("/memfd:keytempo (deleted)")))
	for name, test := range map[string]struct {
		tree     selinuxTree
		expected []Finding // Text and Fix are substrings
	}{
		"healthy": {},
		"disabled": {tree: selinuxTree{files: map[string]string{
			"sys/fs/selinux/enforce": "", "etc/selinux/config": "SELINUX=disabled\n", policyFile: "stock"}}},
		"no module": {selinuxTree{files: map[string]string{policyFile: "stock"}},
			[]Finding{{Level: Problem, Text: "enforcing and keytempo's policy module is not loaded", Fix: loadFix}}},
		"no module, permissive": {selinuxTree{files: map[string]string{policyFile: "stock", "sys/fs/selinux/enforce": "0"}},
			[]Finding{{Level: Warning, Text: "permissive and", Fix: loadFix}}},
		"no module in a tree that is not running": {selinuxTree{files: map[string]string{policyFile: "stock", "sys/fs/selinux/enforce": ""}},
			[]Finding{{Level: Problem, Text: "is not loaded", Fix: loadFix}}},
		"module on disk and not in the kernel": {selinuxTree{files: map[string]string{"sys/fs/selinux/policy": "stock", "usr/local/libexec/keytempo/selinux-module": "script"}},
			[]Finding{{Level: Problem, Text: "is not loaded", Fix: "/usr/local/libexec/keytempo/selinux-module load"}}},
		"unreadable policy": {selinuxTree{files: map[string]string{policyFile: ""}},
			[]Finding{{Level: Warning, Text: "read the SELinux policy", Fix: "as root"}}},
		"correct labels": {tree: selinuxTree{labels: map[string]string{
			"usr/sbin/keytempod": "keytempod_exec_t", "var/lib/keytempo": "var_lib_t",
			"var/lib/keytempo/enforced": "var_lib_t", "var/lib/keytempo/enforced/1000-alice": "keytempo_var_lib_t"}}},
		"wrong labels": {selinuxTree{labels: map[string]string{
			"usr/sbin/keytempod": "bin_t", "var/lib/keytempo/enforced": "unlabeled_t", "var/lib/keytempo/enforced/1000-alice": "unlabeled_t"}},
			[]Finding{
				{Level: Problem, Text: "keytempod has the SELinux type bin_t, expected keytempod_exec_t", Fix: loadFix},
				{Level: Problem, Text: "enforced has the SELinux type unlabeled_t, expected var_lib_t", Fix: loadFix},
			}},
		"bus denial for a daemon in a generic domain": {
			selinuxTree{files: map[string]string{"proc/7/attr/current": "system_u:system_r:initrc_t:s0", auditLogFile: busDenial}},
			[]Finding{
				{Level: Problem, Text: "runs in the SELinux domain initrc_t", Fix: loadFix},
				{Level: Problem, Text: "denied local_login_t { send_msg } on initrc_t (class dbus)", Fix: loadFix},
			}},
		"bus denial for another service": {tree: withAuditLog(busDenial)},
		"repeated denial": {withAuditLog(memfdDenial + memfdDenial),
			[]Finding{{Level: Problem, Text: "denied my_login_t { map } on keytempo_tmpfs_t (class file)", Fix: "(typeattributeset keytempo_pam_host (my_login_t))"}}},
		"permissive denial": {withAuditLog(strings.Replace(memfdDenial, "permissive=0", "permissive=1", 1)),
			[]Finding{{Level: Warning, Text: "which permissive mode allowed"}}},
		"hexadecimal path": {withAuditLog(formatAVC(5, "read write", encodedPath, "system_dbusd_t", "tmpfs_t", "file")),
			[]Finding{{Level: Problem, Text: "system_dbusd_t { read write } on tmpfs_t", Fix: "(allow system_dbusd_t tmpfs_t (file (read write)))"}}},
		"bus socket denied to login": {withAuditLog(formatAVC(5, "connectto", `comm="login"`, "local_login_t", "system_dbusd_t", "unix_stream_socket")),
			[]Finding{{Level: Problem, Text: "local_login_t { connectto } on system_dbusd_t"}}},
		"unrelated denial":       {tree: withAuditLog(formatAVC(5, "connectto", `comm="httpd"`, "httpd_t", "system_dbusd_t", "unix_stream_socket"))},
		"denial before the boot": {tree: withAuditLog(formatAVC(-5, "map", `comm="login"`, "my_login_t", "keytempo_tmpfs_t", "file"))},
		"denial before the last policy change": {tree: selinuxTree{files: map[string]string{
			"proc/stat": "", auditLogFile: formatAVC(-200, "map", `comm="login"`, "my_login_t", "keytempo_tmpfs_t", "file")}}},
		"denial before the bounded tail": {tree: withAuditLog(memfdDenial + strings.Repeat("x", maxAuditLogBytes))},
		"denial after a long line": {withAuditLog(strings.Repeat("x", maxAuditLogBytes) + "\n" + memfdDenial),
			[]Finding{{Level: Problem, Text: "my_login_t"}}},
		"shell syntax in a context": {tree: withAuditLog(formatAVC(5, "map", `comm="keytempod"`, "a;reboot", "tmpfs_t", "file"))},
		"AppArmor": {withAuditLog(fmt.Sprintf(`type=AVC msg=audit(%d.1:2): apparmor="DENIED" operation="getattr" profile="/usr/sbin/cupsd" `+
			`name="/var/lib/keytempo/enforced/1000-alice" comm="cupsd" requested_mask="r" denied_mask="r"`, bootTime+5)),
			[]Finding{{Level: Problem, Text: `"/usr/sbin/cupsd" r on "/var/lib/keytempo/enforced/1000-alice"`, Fix: "/etc/apparmor.d"}}},
	} {
		t.Run(name, func(t *testing.T) {
			findings := test.tree.build(t).collectFindings()
			if len(findings) != len(test.expected) {
				t.Fatalf("got %+v, expected %+v", findings, test.expected)
			}
			for i, expected := range test.expected {
				if f := findings[i]; f.Level != expected.Level || !strings.Contains(f.Text, expected.Text) || !strings.Contains(f.Fix, expected.Fix) {
					t.Errorf("got %+v, expected %+v", f, expected)
				}
			}
		})
	}
}

func TestSELinuxReportsOnlyTheLatestDenials(t *testing.T) {
	var log strings.Builder
	for i := range 3 * maxDenialCount {
		log.WriteString(formatAVC(i, "map", `comm="login"`, fmt.Sprintf("domain%d_t", i), "keytempo_tmpfs_t", "file"))
	}
	findings := withAuditLog(log.String()).build(t).collectFindings()
	if len(findings) != maxDenialCount || !strings.Contains(findings[0].Text, fmt.Sprintf("domain%d_t", 3*maxDenialCount-1)) {
		t.Errorf("got %+v", findings)
	}
}

func TestCheckSELinuxModuleFailsOnlyIfEnforcingWithoutModule(t *testing.T) {
	for _, test := range []struct {
		enforce, policy string
		expectError     bool
	}{{"1", "stock", true}, {"0", "stock", false}, {"1", "keytempod_exec_t", false}} {
		tree := selinuxTree{files: map[string]string{"sys/fs/selinux/enforce": test.enforce, policyFile: test.policy}}
		if err := CheckSELinuxModule(tree.build(t).root); (err != nil) != test.expectError {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestPolicyModuleDeclaresTheTypesThatDoctorExpects(t *testing.T) {
	module, err := os.ReadFile("../../../packaging/selinux/keytempo.cil")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{daemonDomain, daemonExecType, storeType, memfdType} {
		if !strings.Contains(string(module), "(type "+name+")") {
			t.Errorf("keytempo.cil does not declare %s", name)
		}
	}
}
