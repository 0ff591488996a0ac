package policy

// A Cause is the typed reason for a decision. Its value is the journal's
// KEYTEMPO_CAUSE, and its Error text is KEYTEMPO_REASON. It is an error so that
// capture and extract can return why there is no sample.
type Cause string

// Causes that a rule gives.
const (
	CauseExempt          Cause = "exempt"
	CauseRecoveryCode    Cause = "recovery-code"
	CauseUnknownPassword Cause = "unknown-password"
	CausePaused          Cause = "paused"
	CauseLocked          Cause = "locked"
	CauseTOTP            Cause = "totp"
	CauseWrongTOTP       Cause = "wrong-totp"
	CauseTOTPThrottled   Cause = "totp-throttled"
	CauseEnrolment       Cause = "enrolment"
	CauseOtherPerson     Cause = "other-person"
	CauseMatch           Cause = "match"
	CauseMismatch        Cause = "mismatch"
	CauseReplay          Cause = "replay"
)

// Causes for which an attempt has no score.
const (
	CauseNotAtSeat        Cause = "not-at-seat"
	CauseKeyboardError    Cause = "keyboard-error"
	CauseNothingTyped     Cause = "nothing-typed"
	CauseStale            Cause = "stale"
	CauseSoftwareKeyboard Cause = "software-keyboard"
	CauseEventsDropped    Cause = "events-dropped"
	CauseClaimConflict    Cause = "claim-conflict"
	CauseOtherKeys        Cause = "other-keys"
	CauseUntrackedEdit    Cause = "untracked-edit"
	CauseNoEnter          Cause = "no-enter"
	CauseKeyCount         Cause = "key-count"
	CauseMachineTyped     Cause = "machine-typed"
	CauseNoProfile        Cause = "no-profile"
	CauseTooFewTimings    Cause = "too-few-timings"
)

var causeMessages = map[Cause]string{
	CauseExempt:          "the service is exempt",
	CauseRecoveryCode:    "a recovery code was spent",
	CauseUnknownPassword: "the password does not open the profile",
	CausePaused:          "enforcement is paused",
	CauseLocked:          "too many misses; a second factor is needed",
	CauseTOTP:            "an authenticator code was accepted",
	CauseWrongTOTP:       "the authenticator code is wrong, or was already used",
	CauseTOTPThrottled:   "too many wrong authenticator codes; none is accepted for a while",
	CauseEnrolment:       "enrolling after a second factor",
	CauseOtherPerson:     "the password does not open the profile of the enforced account that had this uid or name",
	CauseMatch:           "the rhythm matches",
	CauseMismatch:        "the rhythm does not match",
	CauseReplay:          "the typing is a copy of an earlier one",

	CauseNotAtSeat:        "the caller is not at a seat",
	CauseKeyboardError:    "the seat's keyboards cannot be read",
	CauseNothingTyped:     "the password was not typed on this seat's keyboards",
	CauseStale:            "the typing did not end when the prompt did",
	CauseSoftwareKeyboard: "typed on a software keyboard, such as a remapper's; keytempo doctor names it",
	CauseEventsDropped:    "the kernel dropped key events",
	CauseClaimConflict:    "two prompts claimed the same typing",
	CauseOtherKeys:        "typed with other keys than usual",
	CauseUntrackedEdit:    "corrected with keys whose effect keytempo cannot follow, such as the arrows",
	CauseNoEnter:          "submitted without Enter while another prompt could have received the typing",
	CauseKeyCount:         "the keys pressed do not fit the password",
	CauseMachineTyped:     "typed at a fixed pace, as by a password manager or a token",
	CauseNoProfile:        "no profile opens with this password",
	CauseTooFewTimings:    "the profile has too few samples, or the sample too few timings",
}

func (c Cause) Error() string { return causeMessages[c] }
