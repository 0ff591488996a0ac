package account

import (
	"errors"
	"slices"

	"keytempo/daemon/extract"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
	"keytempo/model"
)

// Entries are the sealed files that one password opens. Each is nil if it does not.
type Entries struct {
	Profile, Candidate *store.Entry
}

// IsOpen reports whether the password is a known one.
func (e Entries) IsOpen() bool { return e.Profile != nil || e.Candidate != nil }

// OpenEntries opens both slots. The result is valid beside an error, and must be wiped.
func (a *Account) OpenEntries(key kdf.Key) (Entries, error) {
	profile, profileErr := a.store.OpenEntry(a.ID, policy.ProfileSlot, key)
	candidate, candidateErr := a.store.OpenEntry(a.ID, policy.CandidateSlot, key)
	return Entries{profile, candidate}, errors.Join(profileErr, candidateErr)
}

// Wipe erases both entries.
func (e Entries) Wipe() {
	e.Profile.Wipe()
	e.Candidate.Wipe()
}

// ListKeySequences returns the known sequences. The profile's comes first, so
// that its usual keys are always scored by it.
func (e Entries) ListKeySequences() (sequences []extract.KeySequence) {
	for _, entry := range []*store.Entry{e.Profile, e.Candidate} {
		if entry != nil && entry.Keys != nil {
			sequences = append(sequences, entry.Keys)
		}
	}
	return sequences
}

// ScoreSample returns how typed relates to each slot.
func (e Entries) ScoreSample(typed extract.Result) (profile, candidate policy.SlotView) {
	return viewEntry(e.Profile, typed), viewEntry(e.Candidate, typed)
}

func viewEntry(entry *store.Entry, typed extract.Result) policy.SlotView {
	if entry == nil {
		return policy.SlotView{}
	}
	view := policy.SlotView{Opened: true, State: entry.State, SameKeys: typed.Keys != nil && slices.Equal(entry.Keys, typed.Keys)}
	if view.SameKeys {
		view.Score = entry.Profile.ScoreSample(typed.Sample)
	}
	return view
}

// AddPendingFingerprints makes the profile reject replays of the samples that were
// accepted since it was last written.
func (a *Account) AddPendingFingerprints(entries Entries, key kdf.Key) {
	for _, sample := range a.store.ReadPendingSamples(a.ID, key) {
		if e := entries.Profile; e != nil && e.Profile != nil && !e.Profile.ScoreSample(sample).Replayed {
			e.Profile.RecordReplayFingerprint(sample)
		}
		sample.Wipe()
	}
}

var errReset = errors.New("the account was reset during the login")

// LoadRecordForKey is LoadRecord for an update that was prepared with key.
func (a *Account) LoadRecordForKey(key kdf.Key) (store.Record, error) {
	record, exists, err := a.LoadRecord()
	if err == nil && exists && record.KDF != key.Params {
		err = errReset
	}
	record.KDF = key.Params
	return record, err
}

// ApplyUpdate executes plan on the sealed files, and leaves the record for
// FlushRecord. That order keeps a kill from losing a profile.
func (a *Account) ApplyUpdate(plan policy.UpdatePlan, record store.Record, entries Entries, typed extract.Result, key kdf.Key) error {
	if plan.Destination != policy.NoSlot {
		if err := a.writeEntry(plan, record, entries, typed, key); err != nil {
			return err
		}
	}
	if plan.ChangesState {
		record.State = plan.State
		a.unsaved = &record
	}
	if plan.DropCandidate {
		return a.store.RemoveEntry(a.ID, policy.CandidateSlot)
	}
	return nil
}

func (a *Account) writeEntry(plan policy.UpdatePlan, record store.Record, entries Entries, typed extract.Result, key kdf.Key) (err error) {
	entry := map[policy.Slot]*store.Entry{policy.ProfileSlot: entries.Profile, policy.CandidateSlot: entries.Candidate}[plan.Source]
	if entry == nil {
		entry = new(store.Entry)
		defer entry.Wipe()
	}
	if plan.Action == policy.LearnSample && entry.Profile == nil {
		entry.Keys = slices.Clone(typed.Keys)
		if entry.Profile, err = model.NewProfile(len(typed.Keys)); err != nil {
			return err
		}
	}
	if err := plan.Action.Apply(entry.Profile, typed.Sample); err != nil {
		return err
	}
	entry.State = plan.ProfileState

	// The salt must be on disk before anything that is sealed with it.
	if _, onDisk, err := a.store.ReadRecord(a.ID); err != nil || !onDisk {
		if err := a.WriteRecord(record); err != nil {
			return err
		}
	}
	if plan.Destination != policy.ProfileSlot {
		return a.store.SealEntry(a.ID, plan.Destination, key, entry)
	}
	a.AddPendingFingerprints(Entries{Profile: entry}, key)
	if err = a.store.SealEntry(a.ID, plan.Destination, key, entry); err == nil {
		a.store.RemovePendingSamples(a.ID)
	}
	return err
}
