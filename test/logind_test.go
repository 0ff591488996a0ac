package test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

// A slowLogind is a fake of an overloaded logind. It has no sessions.
type slowLogind struct{ callCount *atomic.Int32 }

func (l slowLogind) GetSessionByPID(uint32) (dbus.ObjectPath, *dbus.Error) {
	l.callCount.Add(1)
	time.Sleep(100 * time.Millisecond)
	return "/", dbus.NewError("org.freedesktop.login1.NoSessionForPID", nil)
}

func (slowLogind) GetUserByPID(uint32) (dbus.ObjectPath, *dbus.Error) {
	return "/", dbus.NewError("org.freedesktop.login1.NoUserForPID", nil)
}

// startSlowLogind exports the fake, and restarts the daemon so that it is certain to detect it.
func (f *fixture) startSlowLogind() (callCount *atomic.Int32) {
	c, logind := f.connectClient(), slowLogind{new(atomic.Int32)}
	f.requireNoError(c.Export(logind, "/org/freedesktop/login1", "org.freedesktop.login1.Manager"))
	_, err := c.RequestName("org.freedesktop.login1", 0)
	f.requireNoError(err)
	f.requireNoError(f.StopDaemon())
	f.requireNoError(f.StartDaemon(""))
	return logind.callCount
}

func TestOnlyConsoleLoginResolvesSeatWithoutLogind(t *testing.T) {
	f := newFixture(t)
	callCount := f.startSlowLogind()
	for _, c := range []struct {
		service, tty  string
		expectedCalls int32
	}{{"login", "tty1", 0}, {"login", "pts/1", 1}, {"gdm-password", "/dev/tty1", 1}} {
		f.requireNoError(f.connectClient().beginAttempt(c.service, c.tty))
		if actual := callCount.Swap(0); actual != c.expectedCalls {
			t.Errorf("%+v: logind received %d calls", c, actual)
		}
	}
}

func TestLogindCallsStayWithinPendingReplyLimit(t *testing.T) {
	f := newFixture(t)
	callCount := f.startSlowLogind()
	clients := make([]*busClient, 200)
	for i := range clients {
		clients[i] = f.connectClient()
	}
	var all sync.WaitGroup
	for _, c := range clients {
		all.Go(func() { c.callMethod("Begin", "nobody-at-all", "locker", ":0", false, false, false) })
	}
	all.Wait()
	if callCount.Load() == 0 || strings.Contains(f.ReadLog(), "pending replies") {
		t.Errorf("logind received %d calls:\n%s", callCount.Load(), f.ReadLog())
	}
	root := f.connectClient()
	root.destination = api.RootName
	f.requireNoError(root.beginAttempt("gdm-password", ":0"))
}
