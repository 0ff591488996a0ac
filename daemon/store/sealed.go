package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
)

// A sealed file is a header, a nonce, and a ciphertext that authenticates the
// header. The header is magic, a version byte, and a sealedParams.
const (
	magic            = "keytempo"
	sealedHeaderSize = len(magic) + 1 + 4 + 4 + 1 + kdf.SaltSize
)

// sealedParams repeat the record's, so that a sealed file says how its key was derived.
type sealedParams struct {
	Passes, MemoryKiB uint32
	Threads           uint8
	Salt              [kdf.SaltSize]byte
}

func decodeSealedParams(header []byte) (params kdf.Params, recorded bool) {
	var p sealedParams
	_, err := binary.Decode(header[len(magic)+1:], binary.LittleEndian, &p)
	return kdf.Params{Cost: kdf.Cost{Passes: p.Passes, MemoryKiB: p.MemoryKiB, Threads: p.Threads}, Salt: p.Salt}, err == nil
}

// OpenEntry returns the slot's entry, which the caller must wipe. It returns nil
// if there is none or key does not open it. A corrupt ciphertext looks the same as
// a wrong key, and has the same remedy: a recovery code.
func (s *Store) OpenEntry(id AccountID, slot policy.Slot, key kdf.Key) (*Entry, error) {
	path := s.filePath(id, string(slot))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the %s: %w", slot, err)
	}
	defer clear(data) // it is decrypted in place
	entry, err := unsealEntry(data, key)
	if err != nil {
		return nil, fmt.Errorf("parse %q: %w", path, err)
	}
	return entry, nil
}

func unsealEntry(data []byte, key kdf.Key) (*Entry, error) {
	if len(data) <= len(magic) || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, nil
	}
	// Later versions keep this header's layout. Only the right key tells one from a corrupt version byte.
	version := data[len(magic)]
	format, known := sealedFormats[min(version, sealedVersion)]
	ciphertextOffset := format.headerSize + chacha20poly1305.NonceSizeX
	if !known || len(data) < ciphertextOffset {
		return nil, nil
	}
	header, nonce, ciphertext := data[:format.headerSize], data[format.headerSize:ciphertextOffset], data[ciphertextOffset:]
	if params, recorded := format.decodeParams(header); recorded && params != key.Params {
		return nil, nil
	}
	aead, err := chacha20poly1305.NewX(key.Secret[:])
	if err != nil {
		return nil, err
	}
	plaintext, err := aead.Open(ciphertext[:0], nonce, ciphertext, header)
	if err != nil {
		return nil, nil //nolint:nilerr // a wrong password is a result
	}
	if version > sealedVersion {
		return nil, ErrNewer
	}
	return format.decodeEntry(plaintext)
}

// SealEntry writes entry to the slot. The record with key's parameters must be on disk.
func (s *Store) SealEntry(id AccountID, slot policy.Slot, key kdf.Key, entry *Entry) error {
	data, err := sealEntry(entry, key, sealedVersion)
	if err == nil {
		err = s.replaceFile(id, string(slot), data)
	}
	if err != nil {
		return fmt.Errorf("write the %s: %w", slot, err)
	}
	return nil
}

func sealEntry(entry *Entry, key kdf.Key, version byte) ([]byte, error) {
	plaintext, err := encodeEntry(entry)
	if err != nil {
		return nil, err
	}
	defer clear(plaintext)
	aead, err := chacha20poly1305.NewX(key.Secret[:])
	if err != nil {
		return nil, err
	}
	cost := key.Params.Cost
	header, err := binary.Append(append([]byte(magic), version), binary.LittleEndian,
		sealedParams{cost.Passes, cost.MemoryKiB, cost.Threads, key.Params.Salt})
	if err != nil {
		return nil, err
	}
	nonce := make([]byte, aead.NonceSize())
	_, _ = rand.Read(nonce) // documented never to fail
	return aead.Seal(slices.Concat(header, nonce), nonce, plaintext, header), nil
}

// RemoveEntry removes the slot's file, if there is one.
func (s *Store) RemoveEntry(id AccountID, slot policy.Slot) error {
	return removePath(s.filePath(id, string(slot)))
}

// SealedFiles are the bytes of those slots that exist.
type SealedFiles map[policy.Slot][]byte

var slots = []policy.Slot{policy.ProfileSlot, policy.CandidateSlot}

// ReadSealedFiles reads both slots without opening them.
func (s *Store) ReadSealedFiles(id AccountID) (SealedFiles, error) {
	files := SealedFiles{}
	for _, slot := range slots {
		data, err := os.ReadFile(s.filePath(id, string(slot)))
		if err == nil {
			files[slot] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read the %s: %w", slot, err)
		}
	}
	return files, nil
}

// RestoreSealedFiles reverses the changes since ReadSealedFiles.
func (s *Store) RestoreSealedFiles(id AccountID, files SealedFiles) error {
	for _, slot := range slots {
		var err error
		if data, exists := files[slot]; exists {
			err = s.replaceFile(id, string(slot), data)
		} else {
			err = s.RemoveEntry(id, slot)
		}
		if err != nil {
			return fmt.Errorf("restore the %s: %w", slot, err)
		}
	}
	return nil
}
