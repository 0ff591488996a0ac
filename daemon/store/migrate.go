package store

import (
	"errors"
	"fmt"

	"keytempo/daemon/kdf"
)

// Each file has its own version. A file is migrated in memory when it is read, and
// on disk when it is next written, atomically and apart from the others. So any
// mix of versions is valid, and a kill loses nothing. A sealed file can be
// rewritten only at a login, so the readers of every released version stay.
const (
	recordVersion = 2
	sealedVersion = 2
	scoreVersion  = 1
)

// ErrNewer marks a file from a later release. It is never overwritten.
var ErrNewer = errors.New("it was written by a newer keytempo")

// migrateRecord brings a decoded record to recordVersion.
func migrateRecord(r *recordFile) error {
	switch r.Version {
	case 1:
		r.Argon2 = v1Cost
	case recordVersion:
	default:
		return fmt.Errorf("version is %d, expected 1 to %d", r.Version, recordVersion)
	}
	return nil
}

// A sealedFormat reads one version of a sealed file.
type sealedFormat struct {
	headerSize int // before the nonce
	// decodeParams returns the header's parameters, if this version records them.
	decodeParams func(header []byte) (params kdf.Params, recorded bool)
	decodeEntry  func(plaintext []byte) (*Entry, error)
}

var sealedFormats = map[byte]sealedFormat{
	1: {len(magic) + 1, func([]byte) (kdf.Params, bool) { return kdf.Params{}, false }, decodeEntryV1},
	2: {sealedHeaderSize, decodeSealedParams, decodeEntry},
}
