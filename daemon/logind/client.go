package logind

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

const (
	busName             = "org.freedesktop.login1"
	managerPath         = "/org/freedesktop/login1"
	managerInterface    = busName + ".Manager"
	seatInterface       = busName + ".Seat"
	sessionInterface    = busName + ".Session"
	propertiesInterface = "org.freedesktop.DBus.Properties"

	// queryTimeout bounds each set of calls. It is shorter than the PAM module's timeout for Begin.
	queryTimeout = 2 * time.Second
	// maxPendingCalls is well below the 128 pending replies at which dbus-daemon fails
	// a connection's calls, so that in a flood a call waits instead.
	maxPendingCalls = 32
)

// A Client queries logind. It is safe for concurrent use.
type Client struct {
	conn         *dbus.Conn
	owner        atomic.Pointer[string] // logind's unique name; empty if it is not running
	pendingCalls chan struct{}
}

// NewClient subscribes conn to the signals that HandleOwnerChange, ParseSessionChange and IsLockChange need.
func NewClient(conn *dbus.Conn) (*Client, error) {
	c := &Client{conn: conn, pendingCalls: make(chan struct{}, maxPendingCalls)}
	fromLogind := dbus.WithMatchSender(busName)
	err := errors.Join(
		conn.AddMatchSignal(dbus.WithMatchSender(api.BusDriver), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, busName)),
		conn.AddMatchSignal(fromLogind, dbus.WithMatchMember("PrepareForSleep")),
		conn.AddMatchSignal(fromLogind, dbus.WithMatchMember("PropertiesChanged"), dbus.WithMatchArg(0, seatInterface)),
		conn.AddMatchSignal(fromLogind, dbus.WithMatchMember("PropertiesChanged"), dbus.WithMatchArg(0, sessionInterface)))
	var owner string
	ownerErr := conn.BusObject().Call(api.BusDriver+".GetNameOwner", 0, busName).Store(&owner)
	if api.GetErrorName(ownerErr) != api.BusDriver+".Error.NameHasNoOwner" {
		err = errors.Join(err, ownerErr)
	}
	c.owner.Store(&owner)
	return c, err
}

// HandleOwnerChange takes the arguments of the bus's NameOwnerChanged signal, and
// reports whether logind has started or stopped.
func (c *Client) HandleOwnerChange(name, newOwner string) bool {
	if name == busName {
		c.owner.Store(&newOwner)
	}
	return name == busName
}

func (c *Client) isRunning() bool { return *c.owner.Load() != "" }

// ParseSessionChange reports a session switch on one seat or, with an empty
// seat, that the machine is about to sleep.
func (c *Client) ParseSessionChange(signal *dbus.Signal) (seat string, changed bool) {
	if c.isPropertyChange(signal, seatInterface, "ActiveSession") {
		// Of the characters that a seat's name may hold, its path escapes these two.
		return strings.NewReplacer("_2d", "-", "_5f", "_").Replace(path.Base(string(signal.Path))), true
	}
	var starting bool
	return "", signal.Sender == *c.owner.Load() && signal.Name == managerInterface+".PrepareForSleep" &&
		dbus.Store(signal.Body, &starting) == nil && starting
}

// IsLockChange reports whether a session was locked or unlocked.
func (c *Client) IsLockChange(signal *dbus.Signal) bool {
	return c.isPropertyChange(signal, sessionInterface, "LockedHint")
}

func (c *Client) isPropertyChange(signal *dbus.Signal, expectedInterface, property string) bool {
	var (
		iface       string
		values      map[string]dbus.Variant
		invalidated []string
	)
	if signal.Sender != *c.owner.Load() || signal.Name != propertiesInterface+".PropertiesChanged" ||
		dbus.Store(signal.Body, &iface, &values, &invalidated) != nil || iface != expectedInterface {
		return false
	}
	_, changed := values[property]
	return changed
}

// ListScreens returns the greeter or lock screen of each seat that shows one.
func (c *Client) ListScreens() (map[string]policy.Screen, error) {
	screens := map[string]policy.Screen{}
	if !c.isRunning() {
		return screens, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	sessions, err := c.queryActiveSessions(ctx)
	for _, session := range sessions {
		if isGreeter := session.Class == greeterClass; isGreeter || session.Locked {
			screens[session.Seat] = policy.Screen{Greeter: isGreeter, UID: session.UID}
		}
	}
	return screens, err
}

// LookupCaller describes the process behind a request. On an error the caller is
// valid, and at no seat.
func (c *Client) LookupCaller(r Request) (policy.Caller, error) {
	var view View
	var err error
	if c.isRunning() && !isConsoleLogin(r) {
		view, err = c.queryView(r.PID)
	}
	caller := policy.Caller{UID: r.UID, PID: r.PID, Privileged: r.Privileged, Setuid: r.Setuid && r.Privileged, SessionUID: view.SessionUID}
	if err != nil {
		return caller, fmt.Errorf("query logind: %w", err)
	}
	caller.Seat = ResolveSeat(r, view)
	session := ResolveSession(view, caller.Seat)
	caller.SessionID, caller.SessionLeader = session.ID, session.Leader
	return caller, nil
}

// LookupActiveUID returns the owner of a seat's active session: a user, or a greeter.
func (c *Client) LookupActiveUID(seat string) (uid uint32, found bool) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	var object dbus.ObjectPath
	if !c.isRunning() || c.callManager(ctx, "GetSeat", seat).Store(&object) != nil {
		return 0, false
	}
	active, found, _ := c.queryActiveSession(ctx, object) // not found on an error
	return active.UID, found
}

func (c *Client) queryView(pid uint32) (View, error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	view := View{Running: true}
	var err error
	view.Session, view.SessionUID, err = c.queryProcess(ctx, pid)
	if own := view.Session; err != nil || view.SessionUID == nil || own.Remote || own.Active && own.Seat != "" {
		return view, err // other sessions cannot change the result
	}
	view.ActiveSessions, err = c.queryActiveSessions(ctx)
	return view, err
}

func (c *Client) queryActiveSessions(ctx context.Context) (sessions []Session, err error) {
	var seats []namedObject
	if err := c.callManager(ctx, "ListSeats").Store(&seats); err != nil {
		return nil, fmt.Errorf("list the seats: %w", err)
	}
	for _, seat := range seats {
		active, found, err := c.queryActiveSession(ctx, seat.Path)
		if err != nil {
			return nil, fmt.Errorf("get the active session of %s: %w", seat.Name, err)
		}
		if found {
			sessions = append(sessions, active)
		}
	}
	return sessions, nil
}

func (c *Client) queryProcess(ctx context.Context, pid uint32) (own Session, sessionUID *uint32, err error) {
	var object dbus.ObjectPath
	err = c.callManager(ctx, "GetSessionByPID", pid).Store(&object)
	if api.GetErrorName(err) != busName+".NoSessionForPID" {
		if err == nil {
			own, err = c.querySession(ctx, object)
		}
		if err != nil {
			return Session{}, nil, fmt.Errorf("get the caller's session: %w", err)
		}
		return own, &own.UID, nil
	}

	err = c.callManager(ctx, "GetUserByPID", pid).Store(&object)
	if api.GetErrorName(err) == busName+".NoUserForPID" {
		return Session{}, nil, nil
	}
	var uid uint32
	if err == nil {
		err = c.getProperty(ctx, object, busName+".User", "UID").Store(&uid)
	}
	if err != nil {
		return Session{}, nil, fmt.Errorf("get the caller's user: %w", err)
	}
	return Session{}, &uid, nil
}

type namedObject struct {
	Name string
	Path dbus.ObjectPath
}

func (c *Client) queryActiveSession(ctx context.Context, seat dbus.ObjectPath) (active Session, found bool, err error) {
	var object namedObject
	if err := c.getProperty(ctx, seat, seatInterface, "ActiveSession").Store(&object); err != nil || object.Name == "" {
		return Session{}, false, err
	}
	active, err = c.querySession(ctx, object.Path)
	return active, err == nil, err
}

func (c *Client) querySession(ctx context.Context, object dbus.ObjectPath) (Session, error) {
	var (
		values  map[string]dbus.Variant
		session Session
		seat    namedObject
		user    struct {
			UID  uint32
			Path dbus.ObjectPath
		}
	)
	if err := c.call(ctx, object, propertiesInterface+".GetAll", sessionInterface).Store(&values); err != nil {
		return Session{}, err
	}
	err := errors.Join(values["User"].Store(&user), values["Seat"].Store(&seat),
		values["Class"].Store(&session.Class), values["Active"].Store(&session.Active), values["Remote"].Store(&session.Remote))
	session.ID, session.UID, session.Seat = path.Base(string(object)), user.UID, seat.Name
	session.Locked, _ = values["LockedHint"].Value().(bool)
	session.Leader, _ = values["Leader"].Value().(uint32)
	return session, err
}

func (c *Client) callManager(ctx context.Context, method string, args ...any) *dbus.Call {
	return c.call(ctx, managerPath, managerInterface+"."+method, args...)
}

func (c *Client) getProperty(ctx context.Context, object dbus.ObjectPath, iface, name string) *dbus.Call {
	return c.call(ctx, object, propertiesInterface+".Get", iface, name)
}

func (c *Client) call(ctx context.Context, object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	select {
	case c.pendingCalls <- struct{}{}:
		defer func() { <-c.pendingCalls }()
		return c.conn.Object(busName, object).CallWithContext(ctx, method, 0, args...)
	case <-ctx.Done():
		return &dbus.Call{Err: ctx.Err()}
	}
}
