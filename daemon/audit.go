package daemon

// This file writes what happened to the journal and to the score history.

import (
	"context"
	"log/slog"
	"math"
	"time"

	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// recordSkip notes an attempt that the PAM module stays out of.
func (a *Attempt) recordSkip(authorization policy.Authorization, remote bool) {
	if authorization == policy.SkipExempt && a.Enforced {
		if !remote {
			a.daemon.capture.RecordExemptPrompt(a.caller.Seat, a.binding.User.UID)
		}
		a.log.Info("proceed", "state", policy.Enforcing,
			"basis", policy.BasisExempt, "cause", string(policy.CauseExempt), "reason", policy.CauseExempt)
	}
	if authorization != policy.SkipNotAtSeat {
		return
	}
	// A corrupt record is reported when an attempt needs it.
	_ = a.daemon.accounts.Run(a.binding.ID, func(acc *account.Account) error {
		record, exists, err := acc.LoadRecord()
		changed := false
		if record.State, changed = record.State.RecordUnscoredService(a.service, a.daemon.clock.Now()); exists && changed {
			acc.SaveRecord(record, policy.PersistAsync)
		}
		return err
	})
}

// recordDecision keeps the score out of the journal, which has readers other than
// root: a score would tell an impostor whether an attempt came closer. inputErr
// is the error behind the evidence's cause.
func (a *Attempt) recordDecision(acc *account.Account, u *pendingUpdate, inputErr error, now time.Time) {
	decision, settled := u.decision, u.decision.State.Profile.Settled
	var reason error = decision.Cause
	if decision.Cause == u.evidence.Cause {
		reason = inputErr // it may add a detail
	}
	event, level := "refuse", slog.LevelWarn
	if decision.Answer.Proceeds() {
		event = "proceed"
		if decision.Cause != policy.CauseRecoveryCode && decision.Basis != policy.BasisOtherPerson {
			level = slog.LevelInfo
		}
	} else {
		acc.LastRefusal = api.Refusal{Time: now.Unix(), Service: a.service, Cause: decision.Cause}
	}
	a.log.Log(context.Background(), level, event, "state", policy.ResolveState(u.rule.IsEnforced(), settled),
		"verdict", decision.Verdict, "basis", decision.Basis, "cause", string(decision.Cause), "reason", reason)
	if decision.NoticeRaised {
		a.log.Warn("notice", "reason", formatNotice(decision.State.Notice))
	}

	if !decision.RecordScore {
		return
	}
	if err := a.daemon.store.AppendScore(a.binding.ID, api.Score{
		Time:    now.Unix(),
		Service: a.service,
		Verdict: decision.Verdict.String(),
		Score:   math.Floor(u.evidence.GetScore().Score*100) / 100, // down, so that no mismatch reaches the threshold
		Settled: settled,
	}); err != nil {
		a.log.Error("score not saved", "reason", err)
	}
}

func (a *Attempt) logUpdate(plan policy.UpdatePlan) {
	switch plan.Alert {
	case policy.AlertProfileReplaced:
		a.log.Warn("replacing a settled profile", "reason", "the password has changed")
	case policy.AlertOtherKeys:
		a.log.Warn("notice", "reason", "the password keeps being typed with other keys than usual")
	case policy.NoAlert:
	}
	progress := plan.ProfileState.GetProgress()
	if plan.Destination == policy.CandidateSlot {
		a.log.Info("learned a new password or keys", "logins", progress.SampleCount, "needed", policy.LoginsToReplace)
	} else if plan.Action == policy.LearnSample {
		a.log.Info("learned", "samples", progress.SampleCount, "settled", progress.Settled)
	}
}

// logError logs event if err is not nil.
func (a *Attempt) logError(event string, err error) {
	if err != nil {
		a.log.Error(event, "reason", err)
	}
}
