package detector

import (
	"math/rand/v2"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/eval/keyboard"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
	"keytempo/model/network"
)

// MeasureLogins simulates whole logins with the network n: at each strictness, and at the
// standard one on each synthetic keyboard.
func MeasureLogins(records []eval.Record, n *network.Network, progress *parallel.Progress) (report.Table, error) {
	type condition struct {
		name       string
		strictness policy.Strictness
		accounts   []*protocol.Account
	}
	accounts := protocol.BuildAccounts(records)
	conditions := []condition{{policy.Standard.String(), policy.Standard, accounts}, {policy.Strict.String(), policy.Strict, accounts}}
	for _, k := range keyboard.Keyboards {
		conditions = append(conditions, condition{k.Name + " (synthetic)", policy.Standard, buildAccountsOnKeyboard(records, k.Effect)})
	}
	table := report.Table{Title: "Whole logins", Columns: report.NewColumns(report.Percent, "impostor accepted", "first attempt failed", "second factor", "impostor, estimated")}
	for _, c := range conditions {
		accounts := protocol.FilterForSimulation(c.accounts)
		byAccount, err := parallel.Map(progress, "detector: logins", len(accounts), func(i int) (protocol.LoginStats, error) {
			return accounts[i].SimulateLogins(n, c.strictness)
		})
		if err != nil {
			return table, err
		}
		var all protocol.LoginStats
		for _, stats := range byAccount {
			all.Add(stats)
		}
		table.Add(c.name, all.ImpostorLogins.Rate(), all.FirstAttemptsFailed.Rate(), all.SecondFactors.Rate(),
			all.EstimatedImpostorLogins/float64(all.ImpostorLogins.TrialCount))
	}
	return table, nil
}

func buildAccountsOnKeyboard(records []eval.Record, effect keyboard.Effect) []*protocol.Account {
	accounts, random := protocol.BuildAccounts(records), rand.New(rand.NewPCG(1, 0))
	protocol.TransformSamples(accounts, func(s model.Sample) model.Sample { return keyboard.Apply(s, random, effect) })
	return accounts
}
