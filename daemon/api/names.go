// Package api is the daemon's D-Bus contract: bus names, error names, transfer
// types and the client. It is all that the CLI needs to talk to the daemon.
// docs/architecture.md describes the interfaces.
package api

// The daemon's names. The PAM module and the bus policy repeat them.
const (
	Name = "org.keytempo.Daemon1"
	// RootName serves LoginInterface to root alone.
	RootName = "org.keytempo.Root1"

	Path = "/org/keytempo/Daemon1"

	LoginInterface   = "org.keytempo.Login1"
	AccountInterface = "org.keytempo.Account1"
	AdminInterface   = "org.keytempo.Admin1"
)

// BusDriver is the bus's own name, which no other sender can have.
const BusDriver = "org.freedesktop.DBus"
