package test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// A busClient calls the daemon directly, without the module.
type busClient struct {
	*dbus.Conn
	destination   string // its name on the bus
	attemptID     uint64
	passwordMemfd dbus.UnixFD
}

func (f *fixture) connectClient() *busClient {
	f.t.Helper()
	conn, err := dbus.Connect(f.BusAddress())
	f.requireNoError(err)
	c := &busClient{Conn: conn, destination: api.Name}
	f.t.Cleanup(c.disconnect)
	return c
}

func (c *busClient) disconnect() {
	_ = c.Close()
	if c.passwordMemfd != 0 {
		_ = unix.Close(int(c.passwordMemfd))
	}
	c.passwordMemfd = 0
}

func (c *busClient) callMethod(method string, args ...any) *dbus.Call {
	return c.Object(c.destination, api.Path).Call(api.LoginInterface+"."+method, 0, args...)
}

func (c *busClient) beginAttempt(service, tty string) error {
	var enforced bool
	return c.callMethod("Begin", "alice", service, tty, false, false, false).Store(&c.attemptID, &enforced, &c.passwordMemfd)
}

func (c *busClient) finishAttempt(text string) error {
	if _, err := unix.Pwrite(int(c.passwordMemfd), []byte(text), 0); err != nil {
		return err
	}
	return c.callMethod("Finish", c.attemptID).Err
}

func TestAttemptIsBoundToConnectionAndCallOrder(t *testing.T) {
	f := newFixture(t)
	own, other := f.connectClient(), f.connectClient()
	f.requireNoError(own.beginAttempt("login", "tty1"))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	expectError := func(description string, err error) {
		t.Helper()
		if err == nil {
			t.Errorf("%s succeeded, expected an error", description)
		}
	}
	expectError("another connection's Finish", other.callMethod("Finish", own.attemptID).Err)
	expectError("a wrong id", own.callMethod("Finish", own.attemptID+2).Err)
	expectError("Commit before Finish", own.callMethod("Commit", own.attemptID, true).Err)
	expectError("a second Begin", own.callMethod("Begin", "alice", "login", "", false, false, false).Err)
	expectError("resizing the password memfd", unix.Ftruncate(int(own.passwordMemfd), 1<<20))
	f.requireNoError(own.finishAttempt(password))
	expectError("a second Finish", own.finishAttempt(password))
	expectError("another connection's Commit", other.callMethod("Commit", own.attemptID, true).Err)
	if f.getStatus().Samples != 0 {
		t.Error("the profile was updated before Commit")
	}
	f.requireNoError(own.callMethod("Commit", own.attemptID, true).Err)
	f.requireNoError(own.callMethod("Commit", own.attemptID, true).Err)
	if samples := f.getStatus().Samples; samples != 1 {
		t.Errorf("sample count is %d after two Commits, expected 1", samples)
	}
}

func TestCommitAfterRejectionDoesNotUpdateProfile(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus().Samples
	c := f.connectClient()
	f.requireNoError(c.beginAttempt("login", "tty1"))
	f.requireNoError(f.SendKeys(f.nextImpostorScript()))
	f.requireNoError(c.finishAttempt(password))
	f.requireNoError(c.callMethod("Commit", c.attemptID, true).Err)
	if after := f.getStatus(); after.Samples != before || after.Changing {
		t.Errorf("sample count was %d and status is %+v, expected no update", before, after)
	}
}

// newDeeplyNestedVariant returns a value that the bus accepts, but on which godbus would close the
// connection.
func newDeeplyNestedVariant() dbus.Variant {
	nested := dbus.MakeVariant([]string{})
	for range 63 {
		nested = dbus.MakeVariant(nested)
	}
	return nested
}

func TestInvalidSignatureReturnsErrorAndDaemonSurvives(t *testing.T) {
	f := newEnforcedFixture(t)
	for name, call := range map[string]func() error{
		"64 nested variants": func() error { return f.connectClient().callMethod("Begin", newDeeplyNestedVariant()).Err },
		"another signature":  func() error { return f.connectClient().callMethod("Finish", []uint64{1}).Err },
		"no arguments":       func() error { return f.connectClient().callMethod("Finish").Err },
	} {
		if err := call(); api.GetErrorName(err) != api.ErrorNameInvalidArgs {
			t.Errorf("%s: error is %v, expected InvalidArgs", name, err)
		}
	}
	f.expectGenuineAccepted()
}

func TestBusPolicyRejectsFileDescriptors(t *testing.T) {
	f := newFixture(t)
	c := f.connectClient()
	for _, c.destination = range []string{api.Name, api.RootName} {
		err := c.callMethod("Finish", dbus.UnixFD(os.Stdin.Fd())).Err
		if busErr, ok := errors.AsType[dbus.Error](err); !ok || !strings.HasSuffix(busErr.Name, "AccessDenied") || !strings.Contains(err.Error(), "Rejected send message") {
			t.Errorf("call to %s returned %v, expected AccessDenied from the bus", c.destination, err)
		}
	}
}

func TestSignalsFromOtherSendersAreIgnored(t *testing.T) {
	f := newEnforcedFixture(t)
	c, forger := f.connectClient(), f.connectClient()
	f.requireNoError(c.beginAttempt("login", "tty1"))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	forge := func(iface, member string, body ...any) {
		for _, name := range []string{api.Name, api.RootName} {
			f.requireNoError(forger.Send(&dbus.Message{Type: dbus.TypeSignal, Body: body, Headers: map[dbus.HeaderField]dbus.Variant{
				dbus.FieldDestination: dbus.MakeVariant(name),
				dbus.FieldPath:        dbus.MakeVariant(dbus.ObjectPath("/")),
				dbus.FieldInterface:   dbus.MakeVariant(iface),
				dbus.FieldMember:      dbus.MakeVariant(member),
				dbus.FieldSignature:   dbus.MakeVariant(dbus.SignatureOf(body...)),
			}}, nil).Err)
		}
	}
	forge("org.freedesktop.DBus", "NameOwnerChanged", c.Names()[0], c.Names()[0], "")
	forge("org.freedesktop.login1.Manager", "PrepareForSleep", true)
	forge("org.example.Any", "Signal", newDeeplyNestedVariant())
	f.requireNoError(forger.Object(api.Name, api.Path).Call(api.AccountInterface+".Status", 0, "alice").Err) // after this round trip, the signals have been delivered
	f.requireNoError(c.finishAttempt(password))
	if reason := f.ReadLastCause(); reason != policy.CauseMatch {
		t.Errorf("reason is %q, expected a match", reason)
	}
}
