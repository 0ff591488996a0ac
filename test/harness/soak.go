package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A ResourceUsage is the daemon's resource consumption.
type ResourceUsage struct {
	Descriptors, Threads, ResidentMiB, Wakeups int
	CPU                                        time.Duration
}

// ReadDaemonUsage needs root, as DaemonDescriptors does.
func (h *Harness) ReadDaemonUsage() (usage ResourceUsage, err error) {
	usage.Threads, usage.ResidentMiB = h.readDaemonStatusField("Threads"), h.readDaemonStatusField("VmRSS")>>10
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", h.daemon.Process.Pid)) // fails only on a bad pattern
	for _, path := range threads {
		var running, waiting, slices int
		text, _ := os.ReadFile(path) // the thread may have ended
		_, _ = fmt.Sscan(string(text), &running, &waiting, &slices)
		usage.Wakeups, usage.CPU = usage.Wakeups+slices, usage.CPU+time.Duration(running)
	}
	usage.Descriptors, err = h.CountDaemonDescriptors()
	return usage, err
}

// QuitAndCountGoroutines ends the daemon with SIGQUIT, and counts the goroutines that Go then lists.
func (h *Harness) QuitAndCountGoroutines() (goroutines int, err error) {
	before := len(h.ReadLog())
	err = h.terminateDaemon(syscall.SIGQUIT)
	if goroutines = strings.Count(h.ReadLog()[before:], "\ngoroutine "); goroutines == 0 {
		err = errors.New("keytempod printed no goroutine stack after SIGQUIT")
	}
	return goroutines, err
}

// RestartBus kills the bus, starts a new one, and waits until the daemon has reconnected.
func (h *Harness) RestartBus(sourceDir string) error {
	_ = h.client.Close()
	_ = h.bus.Process.Kill()
	_ = h.bus.Wait()
	if err := errors.Join(os.Remove(h.Path("bus")), h.startBus(sourceDir)); err != nil {
		return err
	}
	return h.waitForBusName(true)
}

// ReconnectKeyboard replaces the keyboard with a new one.
func (h *Harness) ReconnectKeyboard() error {
	return errors.Join(h.keyboard.Close(), os.Remove(h.keyboardPath()), h.connectKeyboard())
}
