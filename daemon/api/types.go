package api

import "keytempo/daemon/policy"

// TimeFormat is the layout of times in messages for people.
const TimeFormat = "2006-01-02 15:04"

// Status is what may be shown of an account. No field depends on the password's
// keys.
type Status struct {
	User    string       `json:"user"`
	UID     uint32       `json:"uid"`
	State   policy.State `json:"state"`
	Samples uint32       `json:"samples"`
	Settled bool         `json:"settled"`
	// ToSettle is how many more logins the newest profile needs, if all match.
	ToSettle uint32 `json:"to_settle"`
	// Changing is set while a candidate profile collects logins with a new password or keys.
	Changing      bool   `json:"changing"`
	RecentMatches uint32 `json:"recent_matches"`
	RecentMisses  uint32 `json:"recent_misses"`
	Locked        bool   `json:"locked"`
	CodesLeft     uint32 `json:"codes_left"`
	// RelearnUntil is Unix time in seconds, or zero if the account is not relearning.
	RelearnUntil int64 `json:"relearn_until"`
	// PausedUntil is Unix time in seconds, or zero if enforcement is not paused.
	PausedUntil int64 `json:"paused_until"`
	// Notice is the message that the owner gets at the next matching login.
	Notice string `json:"notice"`
	// Sound describes the last sample. SoundReason is why sound is not in use.
	Sound       SoundState `json:"sound"`
	SoundReason string     `json:"sound_reason"`
}

// An AccountStatus is a Status with the details that only "keytempo status" shows.
type AccountStatus struct {
	Status
	Services []ServiceCounts `json:"services"`
	// ImpostorRate is the estimated share of logins that someone with the password
	// would get through under enforcement, or 0 if the profile is too new to tell.
	ImpostorRate float64 `json:"impostor_rate"`
	// Threshold is what a sample must reach, if no mismatch is outstanding.
	Threshold float64 `json:"-"`
	// TOTP is set if the account has an authenticator. TOTPBlockedUntil is Unix time in
	// seconds, or zero if wrong codes have not blocked it.
	TOTP             bool  `json:"totp"`
	TOTPBlockedUntil int64 `json:"totp_blocked_until"`
	// NeedsSecondFactor is set if rhythm alone cannot log this enforced account in.
	NeedsSecondFactor bool    `json:"needs_second_factor"`
	LastRefusal       Refusal `json:"last_refusal,omitzero"`
	// Stale says why an enforced account's uid and name are no longer one user's.
	Stale string `json:"stale,omitempty"`
	// Lost is set if the account was enforced, and the store has since lost it.
	Lost bool `json:"lost,omitempty"`
	// LoadError is set only in a list, for an account whose record cannot be read.
	LoadError string `json:"damage,omitempty"`
}

// A Refusal is a refused attempt.
type Refusal struct {
	Time    int64        `json:"time"` // Unix time in seconds
	Service string       `json:"service"`
	Cause   policy.Cause `json:"cause"`
}

// ServiceCounts are one service's share of an account's recent verdicts.
type ServiceCounts struct {
	Service string `json:"service"`
	Matches uint32 `json:"matches"`
	Misses  uint32 `json:"misses"`
}

// A TOTPSetup is a new secret, as an authenticator app takes it.
type TOTPSetup struct {
	Secret, URI string
	QRModules   [][]bool // by row; true is dark
}

// A SoundState says whether loudness was part of an account's last sample.
type SoundState string

// The sound states.
const (
	SoundOff    SoundState = "off"
	SoundUnused SoundState = "not in use"
	SoundInUse  SoundState = "in use"
)

// A Score is the result of one attempt with a profile's password. Only root may
// read it, because it would tell an impostor whether an attempt came closer.
type Score struct {
	Time    int64   `json:"time"` // Unix time in seconds
	Service string  `json:"service"`
	Verdict string  `json:"verdict"`
	Score   float64 `json:"score"`   // zero with no evidence
	Settled bool    `json:"settled"` // the profile was settled at the time
}
