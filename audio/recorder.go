package audio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// RecorderArg is the first argument of a program that is started as a recorder.
const RecorderArg = "-record"

const (
	// parentFD is not standard output, where the client library prints.
	parentFD = 3

	// memoryRoom is how far the address space may grow. The client library
	// allocates whatever length a server names. Go reserves 64 MiB at a time,
	// and each thread 8 MiB.
	memoryRoom = 192 << 20
)

// recorderEnv keeps threads and malloc arenas few, to fit memoryRoom.
var recorderEnv = []string{"GOMAXPROCS=1", "MALLOC_ARENA_MAX=1", "GOTRACEBACK=none"}

func (s Server) recorderArgs() []string {
	return []string{RecorderArg, s.Socket, fmt.Sprintf("%d:%d", s.UID, s.GID)}
}

// Record is the recorder's whole life. args are those after RecorderArg. It
// returns why it could not go on, and the program must then exit.
func Record(args []string) error {
	var s Server
	if len(args) != 2 {
		return errors.New(RecorderArg + " is for the daemon's own use")
	}
	if _, err := fmt.Sscanf(args[1], "%d:%d", &s.UID, &s.GID); err != nil {
		return fmt.Errorf("read the recorder's account: %w", err)
	}
	parent := os.NewFile(parentFD, "parent")
	trouble, err := ErrUnconfined, confine(s)
	if err == nil {
		// The parent sends nothing, so this returns when it has gone.
		go func() {
			_, _ = io.Copy(io.Discard, parent)
			os.Exit(0)
		}()
		trouble = capture(args[0], parent)
	}
	_, _ = parent.Write([]byte{byte(trouble)}) // a parent that has gone needs no reason
	return errors.Join(trouble, err)
}

// confine changes account here and not between fork and exec. There the child
// still shares its parent's memory, and a user who stopped it would stop the
// parent too.
func confine(s Server) error {
	_ = os.WriteFile("/proc/self/comm", []byte("keytempo-sound"), 0) // or ps would show "exe"
	if err := capMemory(); err != nil {
		return fmt.Errorf("cap memory: %w", err)
	}
	if os.Geteuid() == 0 {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(s.GID)), syscall.Setuid(int(s.UID))); err != nil {
			return fmt.Errorf("change account: %w", err)
		}
	}
	if os.Getuid() == 0 || os.Geteuid() == 0 {
		return errors.New("root never records")
	}
	// Last, since a change of account resets it.
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

func capMemory() error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	limit := pages*uint64(os.Getpagesize()) + memoryRoom
	return unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit})
}
