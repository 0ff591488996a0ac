package detector

import (
	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
)

// simulationResults are at the standard strictness, for profiles that learn only genuine
// samples and for copies that also learn an impostor's matches.
type simulationResults struct {
	clean, withPoisoning protocol.UsageStats
	impostors            attackStats
	farSessions          protocol.Counter // sessions whose first sample was a far mismatch
}

func (b evaluator) simulateUsage() (simulationResults, error) {
	accounts := protocol.FilterForSimulation(b.accounts)
	byAccount, err := parallel.Map(b.progress, "detector: lived", len(accounts), func(i int) (l simulationResults, err error) {
		a := accounts[i]
		l.clean, err = a.SimulateUsage(false, func(round int, enforced *simulation.Account) {
			sessions := a.SelectImpostorSessions(round, round%2 == 1)
			l.impostors.recordSessions(enforced, sessions)
			for _, v := range sessions {
				l.farSessions.Record(policy.IsFarMismatch(enforced.Profile.ScoreSample(v[0])))
			}
		})
		if err == nil {
			l.withPoisoning, err = a.SimulateUsage(true, nil)
		}
		return l, err
	})
	var all simulationResults
	for _, l := range byAccount {
		all.clean.Add(l.clean)
		all.withPoisoning.Add(l.withPoisoning)
		all.impostors.add(l.impostors)
		all.farSessions.Add(l.farSessions)
	}
	return all, err
}

func (l *simulationResults) buildTable() report.Table {
	t := report.Table{Title: "Lived, at the shipped threshold", Columns: report.NewColumns(report.Percent, "share")}
	t.Add("owners' typings refused", l.clean.NonMatches.Rate())
	t.Add("owners' logins that took over three tries", l.clean.Over3Attempts.Rate())
	t.Add("owners' logins that took a recovery code", l.clean.RecoveryCodes.Rate())
	t.Add("impostors' first attempts admitted", l.impostors.samples.Rate())
	t.Add("a persistent intruder's, if never learned", l.clean.ImpostorMatches.Rate())
	t.Add("a persistent intruder's, learned as anyone's", l.withPoisoning.ImpostorMatches.Rate())
	return t
}

// buildNoticeTable counts the notices to the user. While enforcing, their cause is a run
// of mismatches that no match ends; while watching, a far mismatch.
func (l *simulationResults) buildNoticeTable() report.Table {
	t := report.Table{Title: "The owner is told", Columns: report.NewColumns(report.Percent, "of intruders' visits", "of own logins")}
	t.Add("enforcing", 1-l.impostors.sessions.Rate(), l.clean.RecoveryCodes.Rate())
	t.Add("watching", l.farSessions.Rate(), l.clean.FarMismatches.Rate())
	return t
}
