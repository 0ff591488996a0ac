// Package harness runs the built daemon and module in a temporary directory: real libpam and
// pam_unix, a private dbus-daemon with the shipped policy, fake accounts through nss_wrapper, and a
// FIFO as the keyboard. It needs no root, and uses neither the host's PAM configuration nor its
// system bus.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

// A Harness is one isolated installation: a bus, a daemon, accounts and PAM services.
type Harness struct {
	Dir      string
	BuildDir string // the directory of the built programs
	// UseDefaultHash makes SetUser hash as passwd would, for measurements that include pam_unix.
	UseDefaultHash bool

	bus, daemon *exec.Cmd
	keyboard    *os.File
	users       []account
	client      *dbus.Conn
	clockOffset time.Duration
}

// Start starts a bus and a daemon. sourceDir is the project's root directory.
func Start(sourceDir, buildDir string) (h *Harness, err error) {
	h = new(Harness)
	if h.BuildDir, err = filepath.Abs(buildDir); err != nil {
		return nil, err
	}
	if h.Dir, err = os.MkdirTemp("", "keytempo-"); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		h.connectKeyboard,
		h.writeUsers,
		h.writeStacks,
		func() error { return h.startBus(sourceDir) },
		func() error { return h.StartDaemon("") },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	return h, nil
}

// Close stops the harness's processes and removes its directory.
func (h *Harness) Close() error {
	err := h.StopDaemon()
	_ = h.keyboard.Close()
	if h.client != nil {
		_ = h.client.Close()
	}
	if h.bus != nil {
		_ = h.bus.Process.Kill()
		_ = h.bus.Wait()
	}
	return errors.Join(err, os.RemoveAll(h.Dir))
}

// Path returns the path of a file in the harness's directory.
func (h *Harness) Path(parts ...string) string { return filepath.Join(h.Dir, filepath.Join(parts...)) }

// BusAddress is the private bus's address.
func (h *Harness) BusAddress() string { return "unix:path=" + h.Path("bus") }

// Environment returns the variables that select the harness's bus and accounts.
func (h *Harness) Environment() []string {
	return []string{
		"DBUS_SYSTEM_BUS_ADDRESS=" + h.BusAddress(),
		"LD_PRELOAD=libnss_wrapper.so",
		"NSS_WRAPPER_PASSWD=" + h.Path("passwd"),
		"NSS_WRAPPER_GROUP=" + h.Path("group"),
		"KEYTEMPO_CLOCK_OFFSET_FILE=" + h.Path("clock-offset"),
		"TZ=UTC",
		"GORACE=atexit_sleep_ms=0",
	}
}

// NewCommand returns a command that runs a built program in the harness. It has no controlling
// terminal, so that the module cannot flush the real terminal's pending input.
func (h *Harness) NewCommand(program string, args ...string) *exec.Cmd {
	c := exec.Command(filepath.Join(h.BuildDir, program), args...)
	c.Env = append(os.Environ(), h.Environment()...)
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
	return c
}

// RunCLI runs the CLI, and returns its standard output and error.
func (h *Harness) RunCLI(input string, args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	c := h.NewCommand("keytempo", args...)
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(input), &out, &errOut
	err = c.Run()
	return out.String(), errOut.String(), err
}

// busConfig is the system bus's default policy, reduced to the rules that the tests need.
const busConfig = `<busconfig>
  <listen>%s</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <deny own="*"/>
    <deny send_type="method_call"/>
    <allow send_type="signal"/>
    <allow send_requested_reply="true" send_type="method_return"/>
    <allow send_requested_reply="true" send_type="error"/>
    <allow receive_sender="*"/>
    <allow send_destination="org.freedesktop.DBus"/>
  </policy>
  <policy context="default"><!-- for a fake logind -->
    <allow own="org.freedesktop.login1"/>
    <allow send_destination="org.freedesktop.login1"/>
  </policy>
  <include>policy.conf</include>
</busconfig>`

func (h *Harness) startBus(sourceDir string) error {
	policy, err := os.ReadFile(filepath.Join(sourceDir, "packaging", api.Name+".conf"))
	if err != nil {
		return err
	}
	// The policy's rules for root apply to the user who runs the harness.
	policy = bytes.ReplaceAll(policy, []byte(`user="root"`), fmt.Appendf(nil, `user="%d"`, os.Geteuid()))
	if err := errors.Join(
		os.WriteFile(h.Path("policy.conf"), policy, 0o600),
		os.WriteFile(h.Path("bus.conf"), fmt.Appendf(nil, busConfig, h.BusAddress()), 0o600),
	); err != nil {
		return err
	}
	c := exec.Command("dbus-daemon", "--nofork", "--nosyslog", "--config-file", h.Path("bus.conf"))
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := c.Start(); err != nil {
		return err
	}
	h.bus = c
	return WaitUntil("the bus", func() bool {
		h.client, err = dbus.Connect(h.BusAddress())
		return err == nil
	})
}

func (h *Harness) writeConfig(config string) error {
	return os.WriteFile(h.Path("keytempo.toml"), fmt.Appendf(nil, "keyboard_pipe = %q\n%s", h.keyboardPath(), config), 0o600)
}

// StartDaemon starts the daemon with keyboard_pipe set and config appended to its config file.
func (h *Harness) StartDaemon(config string) error {
	if err := h.writeConfig(config); err != nil {
		return err
	}
	log, err := os.OpenFile(h.Path("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	c := h.NewCommand(h.selectDaemonProgram(), "-config", h.Path("keytempo.toml"), "-state", h.Path("state"))
	c.Stderr = log
	if err := c.Start(); err != nil {
		return err
	}
	h.daemon = c
	if err := h.waitForBusName(true); err != nil {
		return fmt.Errorf("%w; it logged:\n%s", err, h.ReadLog())
	}
	return nil
}

// StopDaemon stops the daemon, if it runs. A data race makes it exit with an error.
func (h *Harness) StopDaemon() error {
	c := h.daemon
	if c == nil {
		return nil
	}
	h.daemon = nil
	_ = c.Process.Signal(syscall.SIGTERM)
	_ = c.Process.Signal(syscall.SIGCONT)
	if err := c.Wait(); err != nil {
		return fmt.Errorf("keytempod: %w; it logged:\n%s", err, h.ReadLog())
	}
	return h.waitForBusName(false)
}

// SuspendDaemon sends SIGSTOP: the daemon keeps its bus name and answers no calls.
func (h *Harness) SuspendDaemon() error { return h.daemon.Process.Signal(syscall.SIGSTOP) }

func (h *Harness) waitForBusName(expectOwned bool) error {
	return WaitUntil("keytempod", func() bool {
		var owned bool
		err := h.client.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, api.Name).Store(&owned)
		return err == nil && owned == expectOwned
	})
}

// ReadLog returns all that the daemon has logged.
func (h *Harness) ReadLog() string {
	text, _ := os.ReadFile(h.Path("log"))
	return string(text)
}

// WaitUntil polls condition for up to a minute. It is for a state change of which another process
// sends no notification.
func WaitUntil(description string, condition func() bool) error {
	// The interval grows, since some conditions start a process or scan /proc.
	const maxInterval = 50 * time.Millisecond
	deadline := time.Now().Add(time.Minute)
	for interval := 4 * time.Millisecond; !condition(); interval = min(interval*3/2, maxInterval) {
		if time.Now().After(deadline) {
			return fmt.Errorf("timed out after 1 minute waiting for %s", description)
		}
		time.Sleep(interval)
	}
	return nil
}
