package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/model"
)

// maxAccounts bounds memory. A large corpus has a few hundred typists.
const maxAccounts = 20_000

type request struct {
	Op      string `json:"op"`
	Account string `json:"account"`
	KeyTimes

	// For "authenticate".
	Samples []KeyTimes `json:"samples"`
	Update  bool       `json:"update"`
}

type reply struct {
	Score        *float64 `json:"score,omitempty"`
	Match        *bool    `json:"match,omitempty"`
	Accepted     *bool    `json:"accepted,omitempty"`
	AttemptCount *int     `json:"attempt_count,omitempty"`
	Error        string   `json:"error,omitempty"`
}

// Replay writes one reply line to output for each request line of input, until input
// ends. An invalid request gets an error reply.
func Replay(input io.Reader, output io.Writer, strictness policy.Strictness) error {
	accounts, encoder := accountSet{strictness, map[string]*simulation.Account{}}, json.NewEncoder(output)
	for line, err := range readLines(input) {
		var response reply
		switch {
		case err == nil:
			response, err = accounts.handleRequest(line.text)
		case !errors.Is(err, errLongLine):
			return fmt.Errorf("read request: %w", err)
		}
		if err != nil {
			response = reply{Error: fmt.Sprintf("line %d: %v", line.number, err)}
		}
		if err := encoder.Encode(response); err != nil {
			return fmt.Errorf("write reply: %w", err)
		}
	}
	return nil
}

type accountSet struct {
	strictness policy.Strictness
	byName     map[string]*simulation.Account
}

func (a accountSet) handleRequest(text []byte) (reply, error) {
	r, err := decodeLine[request](text)
	if err != nil {
		return reply{}, fmt.Errorf("not a JSON request: %w", err)
	}
	if err := validateName("account's name", r.Account); err != nil {
		return reply{}, err
	}
	samples, err := r.parseSamples()
	if err != nil {
		return reply{}, err
	}
	account, err := a.resolveAccount(&r, samples)
	if err != nil {
		return reply{}, err
	}
	// The protocol has no lock-outs, so each request starts with no outstanding mismatch.
	account.State = policy.AccountState{}
	switch r.Op {
	case "learn":
		return reply{}, account.EnrolSample(samples[0])
	case "authenticate":
		accepted, attemptCount, err := account.Authenticate(samples, r.Update)
		return reply{Accepted: &accepted, AttemptCount: &attemptCount}, err
	}

	result := account.Profile.ScoreSample(samples[0])
	var decision policy.Decision
	if r.Op == "login" {
		decision, err = account.RunAttempt(samples[0], result)
	} else {
		decision = account.Decide(result)
	}
	return reply{Score: new(RankScore(result)), Match: new(decision.Answer == policy.Proceed)}, err
}

// parseSamples returns at least one sample.
func (r *request) parseSamples() ([]model.Sample, error) {
	switch r.Op {
	case "learn", "score", "login":
		sample, err := r.Sample()
		return []model.Sample{sample}, err
	case "authenticate":
	default:
		return nil, fmt.Errorf(`"op" is %.40q; it must be "learn", "score", "login" or "authenticate"`, r.Op)
	}
	if len(r.Samples) == 0 {
		return nil, errors.New(`"samples" is missing or empty`)
	}
	samples := make([]model.Sample, len(r.Samples))
	for i := range samples {
		var err error
		if samples[i], err = r.Samples[i].Sample(); err != nil {
			return nil, fmt.Errorf("sample %d: %w", i+1, err)
		}
	}
	return samples, nil
}

// RankScore returns result's score, or a number below any score if it is not valid.
func RankScore(result model.ScoreResult) float64 {
	if !result.Valid {
		return -1e6
	}
	return result.Score
}

func (a accountSet) resolveAccount(r *request, samples []model.Sample) (*simulation.Account, error) {
	account, known := a.byName[r.Account]
	switch {
	case r.Account == "":
		return nil, errors.New(`"account" is missing`)
	case known:
		for _, sample := range samples {
			if keyCount := account.Profile.KeyCount(); len(sample.Holds) != keyCount {
				return nil, fmt.Errorf("the typing has %d keys, but account %.40q has learned %d", len(sample.Holds), r.Account, keyCount)
			}
		}
		return account, nil
	case r.Op != "learn":
		return nil, fmt.Errorf("account %.40q has learned nothing yet", r.Account)
	case len(a.byName) == maxAccounts:
		return nil, fmt.Errorf("one run holds at most %d accounts", maxAccounts)
	}
	profile, err := model.NewProfile(len(samples[0].Holds))
	if err != nil {
		return nil, err
	}
	a.byName[r.Account] = &simulation.Account{Profile: profile, Strictness: a.strictness}
	return a.byName[r.Account], nil
}
