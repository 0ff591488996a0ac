// Package pam is the PAM module's C source. Nothing imports it: it is a cgo
// package so that Go builds, vets and tests that C. The installed module is the
// same files linked alone, since a Go runtime inside a PAM host hangs sshd and
// obeys the caller's environment inside sudo.
package pam

// #cgo CFLAGS: -Wall -Wextra -Werror
// #cgo LDFLAGS: -lpam -lsystemd -lcrypt
import "C"
