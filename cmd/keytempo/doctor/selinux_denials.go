package doctor

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxDenialCount bounds the denials that doctor prints. It keeps the latest.
const maxDenialCount = 10

// A denial is one access that SELinux or AppArmor refused.
type denial struct {
	appArmor    bool
	source      string // domain, or AppArmor profile
	target      string // type, or the path or bus name for AppArmor
	class       string // object class, or AppArmor operation
	permissions string
	permissive  bool
}

var (
	avcPattern   = regexp.MustCompile(`avc: +denied +\{ ([\w ]+) \}`)
	fieldPattern = regexp.MustCompile(`(\w+)=("[^"]*"|[^\s']+)`)
	classPattern = regexp.MustCompile(`^\w+$`)
	// A denial to reach the bus does not name the destination, so it counts
	// only for these domains.
	loginDomainPattern = regexp.MustCompile(`_login_t$|^sshd_|_su(do)?_t$|^(xdm|policykit_auth|vlock|xscreensaver)_t$`)
)

// parseFields returns the key=value fields of an audit record. The kernel
// encodes a name in hexadecimal if it has a space, as a memfd's path does.
func parseFields(record string) map[string]string {
	fields := map[string]string{}
	for _, match := range fieldPattern.FindAllStringSubmatch(record, -1) {
		key, value := match[1], match[2]
		if decoded, err := hex.DecodeString(value); err == nil && slices.Contains([]string{"path", "name", "comm"}, key) {
			value = string(decoded)
		}
		fields[key] = strings.Trim(value, `"`)
	}
	return fields
}

// parseDenial returns the denial in an audit record, and whether there is one
// that concerns keytempo. runningDomain is the daemon's actual domain, or "".
func parseDenial(record, runningDomain string) (denial, bool) {
	fields := parseFields(record)
	namesKeytempo := slices.ContainsFunc(
		[]string{"scontext", "tcontext", "comm", "path", "name", "dest", "service", "interface", "profile"},
		func(key string) bool { return strings.Contains(fields[key], "keytempo") })

	if fields["apparmor"] == "DENIED" {
		return denial{
			appArmor:    true,
			source:      cmp.Or(fields["profile"], fields["label"]),
			target:      cmp.Or(fields["name"], fields["capname"], fields["family"]),
			class:       fields["operation"],
			permissions: cmp.Or(fields["denied_mask"], fields["mask"], "use"),
		}, namesKeytempo
	}
	match := avcPattern.FindStringSubmatch(record)
	if match == nil {
		return denial{}, false
	}
	d := denial{
		source:      parseContextType(fields["scontext"]),
		target:      parseContextType(fields["tcontext"]),
		class:       fields["tclass"],
		permissions: match[1],
		permissive:  fields["permissive"] == "1",
	}
	if d.source == "" || d.target == "" || !classPattern.MatchString(d.class) {
		return denial{}, false
	}
	// Without the module the daemon shares a generic domain, and the bus logs only domains.
	reachesDaemon := d.class == "dbus" && (d.source == runningDomain || d.target == runningDomain)
	reachesBus := strings.HasPrefix(d.target, "system_dbusd_") && loginDomainPattern.MatchString(d.source)
	reachesMarker := d.class == "dir" && fields["name"] == "enforced"
	return d, namesKeytempo || reachesDaemon || reachesBus || reachesMarker
}

// toFinding describes the denial. installFix, if set, replaces SELinux advice.
func (d denial) toFinding(installFix string) Finding {
	if d.appArmor {
		return Finding{
			Level: Problem,
			Text:  fmt.Sprintf("AppArmor denied the profile %q %s on %q (operation %s)", d.source, d.permissions, d.target, d.class),
			Fix:   "allow that access in the profile's file under /etc/apparmor.d, then: systemctl reload apparmor",
		}
	}
	finding := Finding{
		Level: Problem,
		Text:  fmt.Sprintf("SELinux denied %s { %s } on %s (class %s)", d.source, d.permissions, d.target, d.class),
	}
	if d.permissive {
		finding.Level = Warning
		finding.Text += ", which permissive mode allowed"
	}
	rule := fmt.Sprintf("(allow %s %s (%s (%s)))", d.source, d.target, d.class, d.permissions)
	usesDaemon := d.target == memfdType || d.target == daemonDomain && (d.class == "dbus" || d.class == "fd")
	if usesDaemon && d.source != daemonDomain && d.source != "system_dbusd_t" {
		rule = fmt.Sprintf("(typeattributeset keytempo_pam_host (%s))", d.source)
	}
	// Outside an optional block, the rule would keep keytempo's module from being removed.
	finding.Fix = cmp.Or(installFix,
		"if that access is legitimate, add (optional keytempo_local "+rule+") to keytempo_local.cil, then: semodule -i keytempo_local.cil")
	return finding
}

// collectDenialFindings reports each distinct denial that concerns keytempo.
func (s selinuxSystem) collectDenialFindings(installFix string) (findings []Finding) {
	records, err := s.readAuditRecords()
	if err != nil {
		findings = append(findings, Finding{Level: Warning, Text: "denials could not be checked: " + err.Error(), Fix: "run doctor as root"})
	}
	runningDomain := s.readDaemonDomain()
	selinuxStart, appArmorStart := s.findPolicyStart(s.findPolicyFile()), s.findPolicyStart(s.glob("etc/apparmor.d/*", "etc/apparmor.d/*/*")...)
	var denials []denial
	for _, record := range slices.Backward(records) {
		d, concernsKeytempo := parseDenial(record.text, runningDomain)
		start := selinuxStart
		if d.appArmor {
			start = appArmorStart
		}
		if concernsKeytempo && !record.time.Before(start) && !slices.Contains(denials, d) && len(denials) < maxDenialCount {
			denials = append(denials, d)
			findings = append(findings, d.toFinding(installFix))
		}
	}
	return findings
}
