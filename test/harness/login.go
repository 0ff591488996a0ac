package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"keytempo/test/typist"
)

// A PAMStatus is a PAM return code.
type PAMStatus int

// The return codes that tests check, from security/_pam_types.h.
const (
	Success    PAMStatus = 0
	PermDenied PAMStatus = 6
	AuthErr    PAMStatus = 7
)

// CancelAnswer is an answer that makes the prompt fail as Ctrl-D does.
const CancelAnswer = "\x04"

// An Event is a line of pamclient's output.
type Event struct {
	Prompt  string  `json:",omitempty"`
	Message string  `json:",omitempty"`
	Result  *Result `json:",omitempty"`
}

// A Result is the outcome of a login.
type Result struct {
	Status        PAMStatus
	FailDelay     time.Duration // that libpam would have slept after a failure
	PromptLatency time.Duration // from the start of pam_authenticate to its prompt
	ResultLatency time.Duration // from the last answer to the end of pam_authenticate

	Prompts, Messages []string
}

// A Login is a running pamclient.
type Login struct {
	command *exec.Cmd
	answers io.WriteCloser
	events  *json.Decoder
	result  Result
	ended   bool

	isPromptAnswered bool // SendAnswer was called for the current prompt
}

// BeginLogin starts pamclient with flags, and waits for its first prompt or its result.
func (h *Harness) BeginLogin(user string, flags ...string) (*Login, error) {
	l := &Login{command: h.NewCommand("pamclient", append([]string{"-confdir", h.Path("pam.d"), "-user", user}, flags...)...)}
	l.command.Stderr = os.Stderr
	output, err := l.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	l.events = json.NewDecoder(output)
	if l.answers, err = l.command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := l.command.Start(); err != nil {
		return nil, err
	}
	return l, l.readUntilPrompt()
}

// readUntilPrompt reads events up to the next prompt or the result.
func (l *Login) readUntilPrompt() error {
	for {
		var e Event
		if err := l.events.Decode(&e); err != nil {
			return fmt.Errorf("pamclient: %w", errors.Join(err, l.command.Wait()))
		}
		switch {
		case e.Result != nil:
			e.Result.Prompts, e.Result.Messages = l.result.Prompts, l.result.Messages
			l.result, l.ended = *e.Result, true
			return l.command.Wait()
		case e.Prompt != "":
			l.result.Prompts = append(l.result.Prompts, e.Prompt)
			return nil
		}
		l.result.Messages = append(l.result.Messages, e.Message)
	}
}

// SendAnswer answers the current prompt with text, and does not wait.
func (l *Login) SendAnswer(text string) error {
	l.isPromptAnswered = true
	_, err := fmt.Fprintln(l.answers, text)
	return err
}

// AnswerPrompt answers the current prompt with text, unless SendAnswer already did, and waits for
// the next prompt or the result.
func (l *Login) AnswerPrompt(text string) error {
	if !l.isPromptAnswered {
		if err := l.SendAnswer(text); err != nil {
			return err
		}
	}
	l.isPromptAnswered = false
	return l.readUntilPrompt()
}

// Finish answers this and any further prompt with the same text.
func (l *Login) Finish(text string) (Result, error) {
	for !l.ended {
		if err := l.AnswerPrompt(text); err != nil {
			return Result{}, err
		}
	}
	return l.result, nil
}

// SignalThreads sends each of the login's threads a signal that it handles and ignores.
func (l *Login) SignalThreads() {
	pid := l.command.Process.Pid
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // the process may have exited
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = syscall.Tgkill(pid, id, syscall.SIGURG)
		}
	}
}

// Kill sends SIGKILL to pamclient during its prompt.
func (l *Login) Kill() {
	_ = l.command.Process.Signal(syscall.SIGKILL)
	_ = l.command.Wait()
}

// RunLogin runs one complete login: it sends keys to the keyboard and text to the prompt.
func (h *Harness) RunLogin(user, text string, keys typist.Script, flags ...string) (Result, error) {
	l, err := h.BeginLogin(user, flags...)
	if err != nil {
		return Result{}, err
	}
	if err := h.SendKeys(keys); err != nil {
		l.Kill()
		return Result{}, err
	}
	return l.Finish(text)
}
