// Package kdf derives the key that seals a profile from its password, and manages
// the memory that this takes.
package kdf

import (
	"crypto/rand"
	"fmt"
	"io"

	"golang.org/x/crypto/argon2"
)

const (
	// SaltSize is in bytes.
	SaltSize = 16
	// KeySize is that of an XChaCha20-Poly1305 key.
	KeySize = 32

	// These bound the cost that a damaged file can demand.
	maxPasses    = 16
	maxMemoryKiB = 256 << 10
)

// Cost is Argon2id's parameters. Its JSON tags belong to the store's format.
type Cost struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Threads   uint8  `json:"threads"`
}

// defaultCost is no cheaper than yescrypt, so that the store is no faster a way
// to the password than /etc/shadow.
var defaultCost = Cost{Passes: 2, MemoryKiB: 19 << 10, Threads: 1}

// Params are all that a derivation needs besides the password.
type Params struct {
	Cost Cost
	Salt [SaltSize]byte
}

// NewParams returns the default cost and a random salt.
func NewParams() Params {
	params := Params{Cost: defaultCost}
	_, _ = rand.Read(params.Salt[:]) // documented never to fail
	return params
}

// Validate checks a cost that was read from a file.
func (c Cost) Validate() error {
	if c.Passes < 1 || c.Passes > maxPasses || c.MemoryKiB < 1 || c.MemoryKiB > maxMemoryKiB || c.Threads < 1 {
		return fmt.Errorf("argon2 has %d passes, %d KiB and %d threads, expected 1 to %d passes, 1 to %d KiB and at least 1 thread",
			c.Passes, c.MemoryKiB, c.Threads, maxPasses, maxMemoryKiB)
	}
	return nil
}

// A Key opens an account's sealed files. One serves both slots, so that a login
// costs one derivation.
type Key struct {
	Params Params
	Secret *[KeySize]byte
}

// DeriveKey runs Argon2id.
func DeriveKey(password []byte, params Params) Key {
	cost := params.Cost
	return Key{params, (*[KeySize]byte)(argon2.IDKey(password, params.Salt[:], cost.Passes, cost.MemoryKiB, cost.Threads, KeySize))}
}

// Format prints nothing of the key.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[key]") }

// Wipe erases the key and its copies.
func (k Key) Wipe() { clear(k.Secret[:]) }
