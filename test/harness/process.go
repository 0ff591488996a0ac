package harness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ListDaemonChildren lists the daemon's child processes, with any not yet reaped.
func (h *Harness) ListDaemonChildren() (pids []int) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // fails only on a bad pattern
	for _, process := range processes {
		stat, err := os.ReadFile(process + "/stat")
		if err != nil {
			continue // the process has exited
		}
		// The state and the parent PID follow the command name, which may contain any byte.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == strconv.Itoa(h.daemon.Process.Pid) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			pids = append(pids, pid)
		}
	}
	return pids
}

// CountDaemonDescriptors counts the daemon's open files. It is not dumpable, so only
// root can.
func (h *Harness) CountDaemonDescriptors() (int, error) {
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", h.daemon.Process.Pid))
	return len(descriptors), err
}

// ReloadDaemon writes config, sends SIGHUP, and waits until the daemon has applied or rejected it.
func (h *Harness) ReloadDaemon(config string) error {
	countReloads := func() int {
		return strings.Count(h.ReadLog(), "msg=reloaded") + strings.Count(h.ReadLog(), "bad settings")
	}
	before := countReloads()
	if err := h.writeConfig(config); err != nil {
		return err
	}
	if err := h.daemon.Process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	return WaitUntil("the reload", func() bool { return countReloads() > before })
}

// KillDaemon sends SIGKILL, so the daemon completes no pending write.
func (h *Harness) KillDaemon() error { return h.terminateDaemon(syscall.SIGKILL) }

func (h *Harness) terminateDaemon(signal syscall.Signal) error {
	_ = h.daemon.Process.Signal(signal)
	_ = h.daemon.Wait()
	h.daemon = nil
	return h.waitForBusName(false)
}

// LimitDaemonFileSize simulates a full disk: until the daemon restarts, its writes fail beyond the
// size of the password memfd. That also stops its log.
func (h *Harness) LimitDaemonFileSize() error {
	return unix.Prlimit(h.daemon.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1024, Max: 1024}, nil)
}

// LimitDaemonMemory limits the growth of the daemon's data segment to headroomBytes, plus one
// thread stack for each core. The daemon crashes if it exceeds that.
func (h *Harness) LimitDaemonMemory(headroomBytes uint64) error {
	limit := uint64(h.readDaemonStatusField("VmData"))<<10 + headroomBytes + uint64(runtime.NumCPU())*(8<<20)
	return unix.Prlimit(h.daemon.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}

// readDaemonStatusField returns a numeric field of /proc/PID/status, or zero. Sizes are in KiB.
func (h *Harness) readDaemonStatusField(field string) (value int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", h.daemon.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}
