package daemon

import (
	"fmt"
	"strings"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// formatHint says what to type after a refusal. It is the same for a wrong password
// and a wrong rhythm, or it would confirm the password.
func formatHint(hasTOTP bool) string {
	factor := "a recovery code"
	if hasTOTP {
		factor = "your authenticator's code or a recovery code"
	}
	return "keytempo: try again, or type " + factor + " straight after the password, in the same field."
}

// formatNotice returns "" if the notice is not raised.
func formatNotice(notice policy.Notice) string {
	var events []string
	if notice.MismatchCount > 0 {
		events = append(events, "your password was typed "+formatCount(notice.MismatchCount, "time", "times")+" in another rhythm")
	}
	if notice.CodeCount > 0 {
		events = append(events, formatCount(notice.CodeCount, "recovery code was", "recovery codes were")+" spent")
	}
	if notice.TOTPChangeCount > 0 {
		events = append(events, "an authenticator was added or removed "+formatCount(notice.TOTPChangeCount, "time", "times"))
	}
	if events == nil {
		return ""
	}
	return fmt.Sprintf("since %s, %s", notice.Since.Local().Format(api.TimeFormat), strings.Join(events, " and "))
}

func formatCount(count int, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return fmt.Sprint(count, " ", plural)
}

func formatLoginMessage(message policy.LoginMessage, codeCount int) string {
	var parts []string
	if message.Notice.IsRaised() {
		parts = append(parts, formatNotice(message.Notice)+"; if that was not you, change your password")
	}
	if message.WarnLowCodes {
		parts = append(parts, formatCount(codeCount, "recovery code is", "recovery codes are")+` left; "keytempo codes" makes new ones`)
	}
	if parts == nil {
		return ""
	}
	return "keytempo: " + strings.Join(parts, ". And ") + "."
}
