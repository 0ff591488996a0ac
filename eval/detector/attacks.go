package detector

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"keytempo/daemon/simulation"
	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
)

// A session is an impostor's attempts before the account locks.
type session = []model.Sample

// An attackContext is one day of one enforced account.
type attackContext struct {
	account *protocol.Account
	round   int
	random  *rand.Rand
}

// An attack is a strategy of an impostor who knows the password.
type attack struct {
	name     string
	sessions func(attackContext) []session
}

var attacks = []attack{
	{"no practice", func(o attackContext) []session { return o.account.SelectImpostorSessions(o.round, false) }},
	{"practice", selectPractised},
	{"other people's median times (synthetic)", forgeFromMedian(func(s model.Sample) model.Sample { return s })},
	{"an even pace (synthetic)", forgeFromMedian(protocol.FlattenPace)},
	{"practice, one correction", replaceGaps(1, model.Missing)},
	{"practice, three corrections", replaceGaps(3, model.Missing)},
	{"practice, one pause of 1 s", replaceGaps(1, time.Second)},
	{"practice, three pauses of 1 s", replaceGaps(3, time.Second)},
	{"practice, three pauses of 3 s", replaceGaps(3, 3*time.Second)},
	{"practice, three pauses of 15 s", replaceGaps(3, 15*time.Second)},
	{"practice, 1 s after every key", replaceGaps(model.MaxKeys, time.Second)},
	{"practice, 15 s after every key", replaceGaps(model.MaxKeys, 15*time.Second)},
}

func selectPractised(o attackContext) []session {
	return o.account.SelectImpostorSessions(o.round, true)
}

// forgeFromMedian makes each attempt from the median of the round's impostors, with noise.
func forgeFromMedian(modify func(model.Sample) model.Sample) func(attackContext) []session {
	const sessionsPerDay, noiseSpread = 10, 0.03
	return func(o attackContext) []session {
		forgery := modify(protocol.ComputeMedianSample(slices.Concat(selectPractised(o)...)))
		sessions := make([]session, sessionsPerDay)
		for i := range sessions {
			for range protocol.MaxAttempts {
				sessions[i] = append(sessions[i], protocol.AddNoise(forgery, noiseSpread, o.random))
			}
		}
		return sessions
	}
}

// replaceGaps sets keyCount gaps to gap, chosen at random for each attempt.
func replaceGaps(keyCount int, gap time.Duration) func(attackContext) []session {
	return func(o attackContext) []session {
		sessions := selectPractised(o)
		for i := range sessions {
			sessions[i] = slices.Clone(sessions[i])
			for attempt, s := range sessions[i] {
				sessions[i][attempt] = protocol.ReplaceGaps(s, keyCount, gap, o.random)
			}
		}
		return sessions
	}
}

// attackStats count one attack's accepted first attempts, and its accepted logins.
type attackStats struct{ samples, sessions protocol.Counter }

func (h *attackStats) add(other attackStats) {
	h.samples.Add(other.samples)
	h.sessions.Add(other.sessions)
}

func (h *attackStats) recordSessions(enforced *simulation.Account, sessions []session) {
	for _, v := range sessions {
		accepted, attemptCount, _ := enforced.Authenticate(v, false) // only an update can fail
		h.samples.Record(accepted && attemptCount == 1)
		h.sessions.Record(accepted)
	}
}

// CheckAttackCorpus returns an error that names what records lack for RunAttacks.
func CheckAttackCorpus(records []eval.Record) error {
	if len(protocol.FilterForSimulation(protocol.BuildAccounts(records))) == 0 {
		return errors.New("it needs a typist with 30 typings of one phrase over three days or more, and someone else's typings of it")
	}
	return nil
}

// RunAttacks measures each attack's false match rate, per first attempt and per login.
func RunAttacks(records []eval.Record, progress *parallel.Progress) (report.Report, error) {
	accounts := protocol.FilterForSimulation(protocol.BuildAccounts(records))
	byAccount, err := parallel.Map(progress, "intruders: accounts", len(accounts), func(i int) ([]attackStats, error) {
		stats, random := make([]attackStats, len(attacks)), rand.New(rand.NewPCG(uint64(i), 0))
		_, err := accounts[i].SimulateUsage(false, func(round int, enforced *simulation.Account) {
			for t := range attacks {
				stats[t].recordSessions(enforced, attacks[t].sessions(attackContext{accounts[i], round, random}))
			}
		})
		return stats, err
	})
	table := report.Table{Title: "Admitted with the right password", Columns: report.NewColumns(report.Percent, "first attempts", "visits")}
	for t := range attacks {
		var all attackStats
		for _, stats := range byAccount {
			all.add(stats[t])
		}
		table.Add(attacks[t].name, all.samples.Rate(), all.sessions.Rate())
	}
	note := fmt.Sprintf("%d enforced accounts are visited on each day of their lives. A visit is one login of up to %d attempts, "+
		"which ends when a second factor is required. Without practice they are an impostor's first typings of the phrase, and with it the last. "+
		"A correction erases the gap after a key.", len(accounts), protocol.MaxAttempts)
	return report.Report{Notes: []string{note}, Tables: []report.Table{table}}, err
}
