//go:build vm

package vm

import (
	"strconv"

	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
	"keytempo/test/typist"
)

// installUnattended installs the deb and runs setup from a root script.
func (s scenario) installUnattended() {
	s.runScript("dpkg -i /opt/1/*.deb; keytempo setup --yes")
}

// seedProfile gives alice the profile that testLearning would build, without the
// minutes that its typing takes in real time. The daemon must have no store yet.
func (s scenario) seedProfile() {
	const maxSampleCount = 60
	account := &s.reference.account
	for !account.ProfileState.Enrolment.Settled {
		if account.Profile.SampleCount() == maxSampleCount {
			s.Fatalf("not settled after %d samples", maxSampleCount)
		}
		s.reference.learnTyping(s.T, s.genuine[0])
		s.genuine = s.genuine[1:]
	}
	uid, err := strconv.ParseUint(s.runScript("id -u alice"), 10, 32)
	s.requireNoError(err)
	directory, id := s.TempDir(), store.AccountID{UID: uint32(uid), Name: "alice"}
	seeded := store.New(directory)
	record := store.Record{KDF: kdf.NewParams(), State: policy.AccountState{Profile: account.ProfileState.GetProgress()}}
	entry := &store.Entry{Keys: typist.LookupKeys(password), Profile: account.Profile, State: account.ProfileState}
	s.requireNoError(seeded.CreateDirectories())
	s.requireNoError(seeded.WriteRecord(id, record))
	s.requireNoError(seeded.SealEntry(id, policy.ProfileSlot, kdf.DeriveKey([]byte(password), record.KDF), entry))

	archive := s.runOnHost("sh", "-c", `tar -c -C "$0" accounts | base64`, directory)
	s.writeFile("/run/store", archive)
	s.runScript("base64 -d /run/store | tar -x --no-same-owner -C /var/lib/keytempo")
	if status := s.getStatus("alice"); status.State != policy.Watching {
		s.Fatalf("the status is %+v, expected a watching account", status)
	}
}
