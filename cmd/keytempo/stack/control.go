package stack

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A returnCode is a PAM return value, numbered as in security/_pam_types.h.
type returnCode uint8

const (
	codeSuccess         returnCode = 0
	codePermDenied      returnCode = 6
	codeAuthErr         returnCode = 7
	codeAuthinfoUnavail returnCode = 9
	codeIgnore          returnCode = 25
	codeModuleUnknown   returnCode = 28
)

// codeNames are the names that a control field uses, indexed by returnCode.
var codeNames = [...]string{
	"success", "open_err", "symbol_err", "service_err", "system_err", "buf_err", "perm_denied", "auth_err",
	"cred_insufficient", "authinfo_unavail", "user_unknown", "maxtries", "new_authtok_reqd", "acct_expired",
	"session_err", "cred_unavail", "cred_expired", "cred_err", "no_module_data", "conv_err", "authtok_err",
	"authtok_recover_err", "authtok_lock_busy", "authtok_disable_aging", "try_again", "ignore", "abort",
	"authtok_expired", "module_unknown", "bad_item", "conv_again", "incomplete",
}

// An action is what libpam does with a return code. A positive value is a jump's length.
type action int

const (
	actionBad action = -iota
	actionDie
	actionIgnore
	actionOK
	actionDone
	actionReset
)

var actionsByName = map[string]action{
	"bad": actionBad, "die": actionDie, "ignore": actionIgnore, "ok": actionOK, "done": actionDone, "reset": actionReset,
}

func (a action) isJump() bool { return a > 0 }

// isShortcut reports whether the action skips lines without failing the stack.
func (a action) isShortcut() bool { return a.isJump() || a == actionDone }

// An actionTable is a parsed control field. The zero value fails on every code.
type actionTable [len(codeNames)]action

var (
	keywordControls = map[string]string{
		"required":   "success=ok new_authtok_reqd=ok ignore=ignore default=bad",
		"requisite":  "success=ok new_authtok_reqd=ok ignore=ignore default=die",
		"optional":   "success=ok new_authtok_reqd=ok default=ignore",
		"sufficient": "success=done new_authtok_reqd=done default=ignore",
	}
	controlPair   = regexp.MustCompile(`^\s*([a-z_]+)=(ignore|ok|done|bad|die|reset|\d+)`)
	spacedEquals  = regexp.MustCompile(`\s*=\s*`)
	jumpLength    = regexp.MustCompile(`=\d+`)
	moduleActions = parseControl(ModuleControl)
)

// normalizeControl removes the differences that libpam ignores: spacing, and
// the case of a keyword but not of an action.
func normalizeControl(field string) string {
	text := strings.Join(strings.Fields(spacedEquals.ReplaceAllString(strings.Trim(field, "[]"), "=")), " ")
	if !strings.Contains(text, "=") {
		return strings.ToLower(text)
	}
	return "[" + text + "]"
}

// parseControl parses a normalized control field. As in libpam, a syntax error
// makes every action "bad".
func parseControl(control string) (table actionTable) {
	text, isKeyword := keywordControls[control]
	if !isKeyword {
		text = strings.Trim(control, "[]")
	}
	var assigned [len(codeNames)]bool
	for text != "" {
		pair := controlPair.FindStringSubmatch(text)
		if pair == nil {
			return actionTable{}
		}
		text = text[len(pair[0]):]
		value, isNamed := actionsByName[pair[2]]
		if !isNamed {
			length, err := strconv.ParseInt(pair[2], 10, 32)
			if err != nil || length == 0 {
				return actionTable{}
			}
			value = action(length)
		}
		if pair[1] != "default" && !slices.Contains(codeNames[:], pair[1]) {
			return actionTable{}
		}
		for code, name := range codeNames {
			if name == pair[1] || pair[1] == "default" && !assigned[code] {
				table[code], assigned[code] = value, true
			}
		}
	}
	return table
}

// mapJumps returns control with each jump's length replaced by resize(length).
func mapJumps(control string, resize func(length int) int) string {
	return jumpLength.ReplaceAllStringFunc(control, func(match string) string {
		length, err := strconv.Atoi(match[1:])
		if err != nil || length == 0 {
			return match
		}
		if length = resize(length); length == 0 {
			return "=ignore" // libpam rejects a jump of 0
		}
		return "=" + strconv.Itoa(length)
	})
}

// listDistinctCodes returns one code for each way in which a module's result can affect the stack.
func (t *actionTable) listDistinctCodes() []returnCode {
	codes := []returnCode{codeSuccess, codeIgnore, codeAuthErr}
	for code, value := range t {
		isCovered := slices.ContainsFunc(codes[2:], func(other returnCode) bool { return t[other] == value })
		if !isCovered && !slices.Contains(codes, returnCode(code)) {
			codes = append(codes, returnCode(code))
		}
	}
	return codes
}

// isOptional reports whether a failure of the module changes nothing, and its success skips nothing.
func (t *actionTable) isOptional() bool {
	return t[codeAuthErr] == actionIgnore && (t[codeSuccess] == actionOK || t[codeSuccess] == actionIgnore)
}
