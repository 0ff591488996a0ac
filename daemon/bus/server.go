// Package bus serves the daemon on D-Bus, and identifies its callers.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon"
	"keytempo/daemon/api"
	"keytempo/daemon/bus/filter"
	"keytempo/daemon/logind"
)

const (
	// reconnectInterval is well within the second for which the PAM module retries.
	reconnectInterval = 200 * time.Millisecond
	// connectTimeout ends a wait for a bus that accepts connections and does not answer.
	connectTimeout = 25 * time.Second
	// One user can fill the public backlog, since dbus-broker allows thousands of
	// connections. So it is short, to leave the daemon's time to root's logins, and a
	// call waits for room. The private one must never stop reading.
	maxPublicCalls, maxPrivateCalls = 256, 2048
	// maxIdentifyCalls is how many of one connection's callers are identified at once.
	// All such queries go by the private connection, so a flood must not fill its queue.
	maxIdentifyCalls = 16
	// backlogTimeout is longer than any handler waits for the bus or logind.
	backlogTimeout = 5 * time.Second
)

// callSignatures are those of the exported methods.
var callSignatures = []string{"", "s", "ss", "sus", "t", "tb", "tay", "sssbbb"}

// Serve serves d on the system bus until ctx ends. Only the first connection's
// failure is an error: when the bus restarts or drops the daemon, it reconnects.
func Serve(ctx context.Context, d *daemon.Daemon, log *slog.Logger) error {
	s, err := newServer(ctx, d, log)
	if err != nil {
		return err
	}
	for {
		log.Info("ready")
		s.run()
		if ctx.Err() != nil {
			return nil //nolint:nilerr // a requested stop is no failure
		}
		log.Error("disconnected", "reason", "the bus closed the connection; reconnecting")
		// Session switches are missed meanwhile.
		d.WipeInput("")
		for s = nil; s == nil; s, _ = newServer(ctx, d, log) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(reconnectInterval):
			}
		}
	}
}

// A server is one pair of connections, and the peers that call through them.
type server struct {
	// The bus keeps one queue for each connection, and any user can fill the public
	// one's. So root's logins, and all of the daemon's own calls, use another.
	public, private *filter.Conn
	disconnect      context.CancelFunc

	daemon        *daemon.Daemon
	log           *slog.Logger
	signals       chan *dbus.Signal
	logind        *logind.Client
	screenUpdates chan struct{}

	mu         sync.Mutex
	peers      map[dbus.Sender]*peer // bounded by the bus's connection quota; nil after run
	callsByUID map[uint32]int        // in progress, of unprivileged callers
}

// An endpoint is the server as the callers of one of its connections reach it.
type endpoint struct {
	*server
	identifyCalls chan struct{} // an element for each caller that is being identified
}

func newServer(ctx context.Context, d *daemon.Daemon, log *slog.Logger) (*server, error) {
	s := &server{
		daemon:        d,
		log:           log,
		signals:       make(chan *dbus.Signal, 256),
		screenUpdates: make(chan struct{}, 1),
		peers:         map[dbus.Sender]*peer{},
		callsByUID:    map[uint32]int{},
	}
	ctx, s.disconnect = context.WithCancel(ctx)
	defer time.AfterFunc(connectTimeout, s.disconnect).Stop()
	if err := s.connect(ctx); err != nil {
		s.disconnect()
		return nil, err
	}
	return s, nil
}

// connect exports the methods and then requests the names.
func (s *server) connect(ctx context.Context) (err error) {
	if s.private, err = filter.Connect(ctx, filter.Options{CallSignatures: callSignatures, MaxCalls: maxPrivateCalls}); err == nil {
		s.public, err = filter.Connect(ctx, filter.Options{CallSignatures: callSignatures, MaxCalls: maxPublicCalls, BacklogTimeout: backlogTimeout})
	}
	if err != nil {
		return fmt.Errorf("connect to the system bus: %w", err)
	}
	s.private.Signal(s.signals)
	private, public := &endpoint{s, make(chan struct{}, maxIdentifyCalls)}, &endpoint{s, make(chan struct{}, maxIdentifyCalls)}
	s.logind, err = logind.NewClient(s.private.Conn)
	if err = errors.Join(err,
		s.private.AddMatchSignal(dbus.WithMatchSender(api.BusDriver), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(2, "")),
		s.private.Export(loginMethods{private}, api.Path, api.LoginInterface),
		s.public.Export(loginMethods{public}, api.Path, api.LoginInterface),
		s.public.Export(accountMethods{public}, api.Path, api.AccountInterface),
		s.public.Export(adminMethods{public}, api.Path, api.AdminInterface),
	); err != nil {
		return fmt.Errorf("set up the bus connections: %w", err)
	}
	// The public name comes last, since systemd takes it to mean ready.
	if err := requestName(s.private, api.RootName); err != nil {
		return err
	}
	return requestName(s.public, api.Name)
}

func requestName(conn *filter.Conn, name string) error {
	reply, err := conn.RequestName(name, dbus.NameFlagDoNotQueue)
	if err != nil {
		return fmt.Errorf("request the bus name %s (is the bus policy installed?): %w", name, err)
	}
	if reply != dbus.RequestNameReplyPrimaryOwner {
		return fmt.Errorf("request the bus name %s: another keytempod owns it", name)
	}
	return nil
}

// run handles signals until either connection closes, and then ends every attempt.
func (s *server) run() {
	context.AfterFunc(s.public.Context(), s.disconnect)
	var tracking sync.WaitGroup
	defer tracking.Wait()
	tracking.Go(s.trackScreens)
	for signal := range s.signals { // godbus closes it with the private connection
		s.handleSignal(signal)
	}
	s.disconnect()

	s.mu.Lock()
	peers := s.peers
	s.peers = nil
	s.mu.Unlock()
	// Each waits for its call in progress, and queues its update before the daemon closes.
	var closing sync.WaitGroup
	for _, p := range peers {
		closing.Go(p.close)
	}
	closing.Wait()
}

// handleSignal checks each sender, since a signal's name proves nothing.
func (s *server) handleSignal(signal *dbus.Signal) {
	var name, oldOwner, newOwner string
	if signal.Sender == api.BusDriver && signal.Name == api.BusDriver+".NameOwnerChanged" &&
		dbus.Store(signal.Body, &name, &oldOwner, &newOwner) == nil {
		if s.logind.HandleOwnerChange(name, newOwner) {
			s.requestScreenUpdate()
		}
		if newOwner == "" {
			s.removePeer(dbus.Sender(name))
		}
	} else if seat, changed := s.logind.ParseSessionChange(signal); changed {
		s.daemon.WipeInput(seat)
		s.requestScreenUpdate()
	} else if s.logind.IsLockChange(signal) {
		s.requestScreenUpdate()
	}
}
