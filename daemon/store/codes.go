package store

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
)

const (
	codeCount = 10
	// Letters need no Shift on any layout. Those that resemble digits are left
	// out. Sixteen give 72 bits, so a plain hash is enough to protect them.
	codeAlphabet    = "abcdefghjkmnpqrstuvwxyz"
	codeLetterCount = 16
	codeGroupSize   = 4
)

// IssueCodes replaces the record's recovery codes, and returns the new ones.
// Only their hashes are kept.
func (r *Record) IssueCodes() []string {
	r.CodeHashes = nil
	codes := make([]string, codeCount)
	for i := range codes {
		letters := generateLetters()
		r.CodeHashes = append(r.CodeHashes, r.hashCode(letters))
		codes[i] = string(bytes.Join(slices.Collect(slices.Chunk(letters, codeGroupSize)), []byte("-")))
	}
	return codes
}

func generateLetters() []byte {
	letters := make([]byte, 0, codeLetterCount)
	for len(letters) < codeLetterCount {
		var b [1]byte
		_, _ = rand.Read(b[:]) // documented never to fail
		// Values past the alphabet are drawn again, so that no letter is favoured.
		if i := int(b[0] % 32); i < len(codeAlphabet) {
			letters = append(letters, codeAlphabet[i])
		}
	}
	return letters
}

func (r *Record) hashCode(letters []byte) []byte {
	mac := hmac.New(sha256.New, r.KDF.Salt[:])
	mac.Write(letters)
	return mac.Sum(nil)
}

// FindCode looks for an unspent code at the end of text, in either case and
// with or without its dashes. It returns the code's index and how many bytes
// it occupies, or -1 and 0.
func (r *Record) FindCode(text []byte) (index, length int) {
	var letters [codeLetterCount]byte
	defer clear(letters[:])
	rest := text
	for i := codeLetterCount - 1; i >= 0; i-- {
		if (i+1)%codeGroupSize == 0 && i+1 < codeLetterCount {
			rest = bytes.TrimSuffix(rest, []byte("-"))
		}
		if len(rest) == 0 {
			return -1, 0
		}
		letters[i], rest = rest[len(rest)-1]|0x20, rest[:len(rest)-1] // lower case
		if strings.IndexByte(codeAlphabet, letters[i]) < 0 {
			return -1, 0
		}
	}
	hash := r.hashCode(letters[:])
	index = slices.IndexFunc(r.CodeHashes, func(stored []byte) bool { return hmac.Equal(stored, hash) })
	if index < 0 {
		return -1, 0
	}
	return index, len(text) - len(rest)
}

// FindBareCode is FindCode for a code on its own.
func (r *Record) FindBareCode(code string) int {
	if index, length := r.FindCode([]byte(code)); length == len(code) {
		return index
	}
	return -1
}

// RemoveCode takes the code at index out of use.
func (r *Record) RemoveCode(index int) {
	r.CodeHashes = slices.Concat(r.CodeHashes[:index], r.CodeHashes[index+1:])
}
