package stack

import (
	"slices"
	"strings"
)

// A role is what a module's success proves.
type role uint8

const (
	roleUnknown   role = iota // assumed to prompt for a password, and to check it
	rolePassword              // checks a password
	roleToken                 // checks a biometric, a device or a one-time code
	roleKeyring               // takes the password for its own use, and proves nothing
	roleCondition             // tests or prepares something, and never prompts
	roleRootCheck             // succeeds only for a caller that is root already
	roleKeytempo
)

// moduleFacts refine the assumptions about a module. The zero value is the most pessimistic.
type moduleFacts struct {
	role role
	// codes are all that the module returns. Nil means any code.
	codes []returnCode
	// splitsToken is set if it reads a password and a code from one field, and rewrites PAM_AUTHTOK.
	splitsToken bool
	// ignoresToken is set if it prompts again unless it has try_first_pass or use_first_pass.
	ignoresToken bool
	// isSmartCardGuess is set if roleToken holds only in a stack that has no password module.
	isSmartCardGuess bool
}

func (f moduleFacts) mayCheckPassword() bool { return f.role == rolePassword || f.role == roleUnknown }

// setsToken reports whether the module may fill PAM_AUTHTOK.
func (f moduleFacts) setsToken() bool {
	return f.mayCheckPassword() || f.role == roleKeyring || f.splitsToken
}

var (
	malformedFacts = moduleFacts{role: roleCondition, codes: []returnCode{codePermDenied}}
	knownModules   = indexModules(map[string]moduleFacts{
		"keytempo": {role: roleKeytempo},
		"rootok":   {role: roleRootCheck},
		"permit":   {role: roleCondition, codes: []returnCode{codeSuccess}},
		"deny":     {role: roleCondition, codes: []returnCode{codeAuthErr}},

		"env faildelay warn group": {role: roleCondition, codes: []returnCode{codeIgnore}},
		"nologin":                  {role: roleCondition, codes: []returnCode{codeIgnore, codeAuthErr}},
		"access cap debug echo exec faillock gdm issue keyinit lastlog listfile localuser securetty selinux_permit " +
			"sepermit shells ssh_add succeed_if tally tally2 time timestamp usertype wheel": {role: roleCondition},

		"unix unix2 sss systemd_home tcb extrausers userdb": {role: rolePassword},
		"krb5 ldap winbind": {role: rolePassword, ignoresToken: true},

		"fprintd howdy u2f yubico oath google_authenticator duo pkcs11 p11 poldi usb " +
			"sss_gss ssh_agent_auth rssh": {role: roleToken},

		"gnome_keyring kwallet kwallet5 kwallet6 oo7 ecryptfs fscrypt mount cifscreds gnupg systemd_loadkey": {role: roleKeyring},
	})
)

func indexModules(groups map[string]moduleFacts) map[string]moduleFacts {
	index := map[string]moduleFacts{}
	for names, facts := range groups {
		for name := range strings.FieldsSeq(names) {
			index["pam_"+name+".so"] = facts
		}
	}
	return index
}

// lookupFacts returns the facts about line's module, given its arguments.
func lookupFacts(line *Line) moduleFacts {
	facts := knownModules[line.Module]
	switch line.Module {
	case "pam_sss.so":
		if line.hasArgument("try_cert_auth", "require_cert_auth") {
			facts.role = roleToken
		} else if line.hasArgument("allow_missing_name") {
			facts.role, facts.isSmartCardGuess = roleToken, true
		}
	case "pam_exec.so":
		if line.hasArgument("expose_authtok") {
			facts.role = roleUnknown
		}
	case "pam_python.so":
		if slices.ContainsFunc(line.arguments, func(argument string) bool { return strings.Contains(argument, "howdy") }) {
			facts.role = roleToken
		}
	case "pam_faillock.so":
		if line.hasArgument("authfail") {
			facts.codes = []returnCode{codeIgnore, codeAuthErr}
		}
	case "pam_nologin.so":
		if line.hasArgument("successok") {
			facts.codes = nil
		}
	case "pam_debug.so":
		for code, name := range codeNames {
			if line.hasArgument("auth=" + name) {
				facts.codes = []returnCode{returnCode(code)}
			}
		}
	case "pam_oath.so", "pam_yubico.so", "pam_google_authenticator.so":
		facts.splitsToken = line.hasArgument("forward_pass", "try_first_pass", "use_first_pass")
	default:
		facts.splitsToken = facts.role == roleUnknown && line.hasArgument("forward_pass")
	}
	return facts
}
