package extract

import (
	"cmp"
	"slices"

	"keytempo/daemon/policy"
	"keytempo/model"
)

// A Result is the sample that a line holds.
type Result struct {
	Keys   KeySequence // nil if there is no sample
	Sample model.Sample
}

// Wipe erases the result.
func (r *Result) Wipe() {
	clear(r.Keys)
	r.Sample.Wipe()
}

// ExtractSample returns the sample for the first of known that the line ends with.
// Failing that it returns the whole line as a
// new key sequence, if that fits password. err is the policy.Cause for which the
// result has no known sequence.
func (l *Line) ExtractSample(password []byte, known ...KeySequence) (result Result, err error) {
	for _, sequence := range known {
		sample, knownErr := l.ExtractKnownSample(sequence)
		if knownErr == nil {
			return rejectMachineTyped(Result{slices.Clone(sequence), sample}, nil)
		}
		err = cmp.Or(err, knownErr)
	}
	sequence, sample, newErr := l.ExtractNewSample(password)
	if newErr != nil {
		return Result{}, cmp.Or(err, newErr)
	}
	result, newErr = rejectMachineTyped(Result{sequence, sample}, policy.CauseNoProfile)
	return result, cmp.Or(err, newErr)
}

func rejectMachineTyped(result Result, err error) (Result, error) {
	if result.Sample.IsMachineTyped() {
		result.Wipe()
		return Result{}, policy.CauseMachineTyped
	}
	return result, err
}
