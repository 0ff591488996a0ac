// Package leak searches bytes for a password or its key codes.
package leak

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"keytempo/test/typist"
)

// windowLength is the number of consecutive characters that counts as a leak. A shorter window
// would match by chance in a megabyte of ciphertext.
const windowLength = 6

// FindPassword returns the encoding in which data contains part of password, or "" if there is
// none.
func FindPassword(data []byte, password string) string {
	for start := 0; start+windowLength <= len(password); start++ {
		part := password[start : start+windowLength]
		var codes8, codes16, codes32 []byte
		var decimal, names []string
		for i, key := range typist.LookupKeys(part) {
			codes8 = append(codes8, byte(key))
			codes16 = binary.NativeEndian.AppendUint16(codes16, uint16(key))
			codes32 = binary.NativeEndian.AppendUint32(codes32, uint32(key))
			decimal = append(decimal, fmt.Sprint(uint16(key)))
			names = append(names, regexp.QuoteMeta(part[i:i+1]))
		}
		for encoding, raw := range map[string][]byte{
			"text": []byte(part), "8-bit key codes": codes8, "16-bit key codes": codes16, "32-bit key codes": codes32,
		} {
			switch {
			case bytes.Contains(data, raw):
				return encoding
			case bytes.Contains(data, hex.AppendEncode(nil, raw)):
				return encoding + " in hexadecimal"
			case bytes.Contains(data, base64.StdEncoding.AppendEncode(nil, raw)):
				return encoding + " in base64"
			}
		}
		if regexp.MustCompile(strings.Join(decimal, `\D{1,12}`)).Match(data) {
			return "decimal key codes"
		}
		if regexp.MustCompile(`(?i)KEY_` + strings.Join(names, `\W{1,4}KEY_`)).Match(data) {
			return "key names"
		}
	}
	return ""
}
