package protocol

import (
	"slices"

	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/model"
	"keytempo/model/network"
)

// LoginStats count whole logins under the daemon's policy.
type LoginStats struct {
	ImpostorLogins      Counter // accepted
	FirstAttemptsFailed Counter // of genuine logins
	SecondFactors       Counter // genuine logins that needed one

	// EstimatedImpostorLogins is the policy's own estimate of ImpostorLogins.EventCount.
	EstimatedImpostorLogins float64
}

// Add adds another account's results.
func (l *LoginStats) Add(other LoginStats) {
	l.ImpostorLogins.Add(other.ImpostorLogins)
	l.FirstAttemptsFailed.Add(other.FirstAttemptsFailed)
	l.SecondFactors.Add(other.SecondFactors)
	l.EstimatedImpostorLogins += other.EstimatedImpostorLogins
}

// enrol returns an enforced account that has learned samples, and scores with n.
func enrol(n *network.Network, strictness policy.Strictness, samples []model.Sample) (*simulation.Account, error) {
	profile, err := model.NewProfile(len(samples[0].Holds))
	if err != nil {
		return nil, err
	}
	profile.SetNetwork(n)
	account := &simulation.Account{Profile: profile, Strictness: strictness}
	for _, sample := range samples {
		if err := account.EnrolSample(sample); err != nil {
			return nil, err
		}
	}
	return account, nil
}

// SimulateLogins enforces the account after enrolment. Each genuine login consumes samples
// until it is accepted or needs a second factor, which enrols one more. Before every
// SamplesPerDay samples, each of a round's impostors makes one login.
func (a *Account) SimulateLogins(n *network.Network, strictness policy.Strictness) (LoginStats, error) {
	var stats LoginStats
	samples := slices.Concat(a.Days...)
	enforced, err := enrol(n, strictness, samples[:EnrolmentSampleCount])
	if err != nil {
		return stats, err
	}
	for index, round := EnrolmentSampleCount, 0; index+MaxAttempts <= len(samples); {
		if index >= EnrolmentSampleCount+round*SamplesPerDay {
			estimate := enforced.ProfileState.GetProgress().EstimateImpostorRate(strictness)
			for _, session := range a.SelectImpostorSessions(round, round%2 == 1) {
				accepted, _, _ := enforced.Authenticate(session, false) // only an update can fail
				stats.ImpostorLogins.Record(accepted)
				stats.EstimatedImpostorLogins += estimate
			}
			round++
		}
		accepted, attemptCount, err := enforced.Authenticate(samples[index:index+MaxAttempts], true)
		index += attemptCount
		stats.FirstAttemptsFailed.Record(!accepted || attemptCount > 1)
		stats.SecondFactors.Record(!accepted)
		if err == nil && !accepted && index < len(samples) {
			err = enforced.EnrolSample(samples[index])
			index++
		}
		if err != nil {
			return stats, err
		}
	}
	return stats, nil
}
