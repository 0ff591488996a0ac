package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// TestFileLimits gives the programs infinite and oversized input under a memory limit. A program
// that never stops reading fails by the test's timeout.
func TestFileLimits(t *testing.T) {
	t.Parallel()
	// These builds have no race detector, which cannot start under a memory limit.
	programs := limitedPrograms(buildDir)
	t.Run("memory limit applies", programs.testMemoryLimit)
	t.Run("corpus", programs.testCorpus)
	t.Run("replay", programs.testReplay)
	t.Run("config", programs.testConfig)
}

// limitedPrograms is a directory of programs that run with at most memoryLimit bytes of data.
type limitedPrograms string

// memoryLimit is about twice the memory that the maximum number of short samples needs.
const memoryLimit = 384 << 20

func (p limitedPrograms) newCommand(t *testing.T, input io.Reader, args ...string) *exec.Cmd {
	c := exec.CommandContext(t.Context(), "prlimit", append([]string{"--data=" + strconv.Itoa(memoryLimit)}, args...)...)
	// Each thread's stack counts toward the limit.
	c.Env = append(os.Environ(), "PATH="+string(p)+":"+os.Getenv("PATH"), "GOMAXPROCS=2", "LC_ALL=C")
	c.Stdin, c.SysProcAttr = input, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return c
}

// expectError expects status 1. Go exits with 2 when it runs out of memory.
func (p limitedPrograms) expectError(t *testing.T, expected string, input io.Reader, args ...string) {
	t.Helper()
	c := p.newCommand(t, input, args...)
	output, err := c.CombinedOutput()
	if c.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), expected) {
		t.Errorf("expected %q; got %v:\n%.500s", expected, err, output)
	}
}

// infiniteReader yields generateChunk(0), generateChunk(1) and so on.
type infiniteReader struct {
	generateChunk func(n int) string
	n             int
	unread        string
}

func (e *infiniteReader) Read(b []byte) (filled int, _ error) {
	for filled < len(b) {
		if e.unread == "" {
			e.unread, e.n = e.generateChunk(e.n), e.n+1
		}
		copied := copy(b[filled:], e.unread)
		e.unread, filled = e.unread[copied:], filled+copied
	}
	return filled, nil
}

func newRepeatingReader(start, text string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &infiniteReader{generateChunk: func(int) string { return text }})
}

func (p limitedPrograms) testMemoryLimit(t *testing.T) {
	p.expectError(t, "memory exhausted", nil, "dd", "if=/dev/zero", "of=/dev/null", "count=1", "bs="+strconv.Itoa(memoryLimit))
}

func (p limitedPrograms) testCorpus(t *testing.T) {
	const (
		sample = `{"typist":"a","down":[0,1,2,3]}` + "\n"
		header = "subject,sessionIndex,rep,H.a,DD.a,UD.a,H.b,DD.b,UD.b,H.c,DD.c,UD.c,H.d"
		row    = "a,1,1,1,2,1,1,2,1,1,2,1,1\n"
	)
	long := strings.Repeat("x", 5000)
	// Each of 6,000 typists is an account, and an impostor at all the others.
	var manyTypists strings.Builder
	for n := range 6000 {
		manyTypists.WriteString(strings.Repeat(fmt.Sprintf(`{"typist":"%d","down":[0,1,2,3]}`+"\n", n), 20))
	}
	for name, c := range map[string]struct {
		input    io.Reader
		expected string
	}{
		"infinite line":        {newRepeatingReader(sample, "x"), ":2: the line is longer than 256 KiB"},
		"infinite row":         {newRepeatingReader(header+"\n", "1,"), ":2: the line is longer than 256 KiB"},
		"infinite samples":     {newRepeatingReader("", sample), ":250001: the corpus holds more than 250000 typings"},
		"infinite rows":        {newRepeatingReader(header+"\n", row), ":250002: the corpus holds more than 250000 typings"},
		"infinite blank lines": {newRepeatingReader(sample, strings.Repeat(" ", 1000)+"\n"), "the corpus is larger than 128 MiB"},
		"long phrase":          {newRepeatingReader("", `{"phrase":"`+long+`","down":[0,1,2,3]}`+"\n"), ":1: the phrase is longer than 4 KiB"},
		"long typist":          {newRepeatingReader(header+"\n", long+row), ":2: the typist's name is longer than 4 KiB"},
		"many keys":            {strings.NewReader(`{"down":[0` + strings.Repeat(",0", 128) + "]}"), `:1: "down" has 129 times; it must have 4 to 128`},
		"many columns":         {strings.NewReader(header + strings.Repeat(",DD.e,UD.e,H.e", 125)), ":1: the header has 129 keys"},
		"many typists":         {strings.NewReader(manyTypists.String()), "no experiment applies"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p.expectError(t, c.expected, c.input, "keytempo", "eval", "--only", "intruders", "/dev/stdin")
		})
	}
}

func (p limitedPrograms) testReplay(t *testing.T) {
	learn := func(account string) string {
		return `{"op":"learn","account":"` + account + `","down":[0,1,2,3]}` + "\n"
	}
	for name, c := range map[string]struct {
		input    io.Reader
		expected string // the first error
	}{
		"infinite line":     {newRepeatingReader(learn("a"), "x"), "line 2: the line is longer than 256 KiB"},
		"infinite accounts": {&infiniteReader{generateChunk: func(n int) string { return learn(strconv.Itoa(n)) }}, "line 20001: one run holds at most 20000 accounts"},
		"long account":      {strings.NewReader(learn(strings.Repeat("x", 5000))), "line 1: the account's name is longer than 4 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			replay := p.newCommand(t, c.input, "keytempo", "replay")
			output, err := replay.StdoutPipe()
			if err == nil {
				err = replay.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = replay.Wait() }) // the test's context has killed it
			replies := bufio.NewScanner(output)
			for replies.Scan() && replies.Text() == "{}" { //nolint:revive // the condition does the work
			}
			if !strings.Contains(replies.Text(), c.expected) {
				t.Errorf("expected %q; got %q", c.expected, replies.Text())
			}
		})
	}
}

func (p limitedPrograms) testConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keytempo.toml")
	for _, text := range []string{"a" + strings.Repeat(".a", 30_000) + "=1", strings.Repeat("a={", 20_000)} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p.expectError(t, "the file has more than 200 keys", nil, "keytempod", "-check", "-config", path)
	}
	if err := os.Truncate(path, 2*memoryLimit); err != nil {
		t.Fatal(err)
	}
	p.expectError(t, "the file is larger than 64 KiB", nil, "keytempod", "-check", "-config", path)
	p.expectError(t, "it must be a regular file", nil, "keytempod", "-check", "-config", "/dev/zero")
}
