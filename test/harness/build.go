package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// raceDaemonName is the build of keytempod that has the race detector.
const raceDaemonName = "keytempod-race"

// With the tag testclock, AdvanceClock can step the daemon's time. Linking without DWARF (-w) is faster. Stack traces do not need it.
const buildScript = `GOFLAGS="$(go env GOFLAGS) -tags=testclock" make -s -j2 BUILD="$1" GO_LDFLAGS=-w
go build -trimpath -ldflags=-w -o "$1/" ./test/pamclient ./test/demo
`

// Without -trimpath this build shares cached packages with the calling test. Argon2 is not
// instrumented: its 19 MiB are private to one call, and every call would fault in their shadow memory.
const raceBuildScript = `go build -race -tags=testclock -gcflags=golang.org/x/crypto/argon2=-race=false -ldflags=-w \
	-o "$1/` + raceDaemonName + `" ./cmd/keytempod
`

// BuildPrograms builds the programs and the module in a temporary directory, with make. If the
// calling test has the race detector, it also builds a daemon with it, which StartDaemon then uses.
func BuildPrograms(sourceDir string) (dir string, err error) {
	if dir, err = os.MkdirTemp("", "keytempo-build-"); err != nil {
		return "", err
	}
	script := buildScript
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		script += raceBuildScript
	}
	c := exec.Command("sh", "-ec", script, "sh", dir)
	c.Dir, c.Env = sourceDir, append(os.Environ(), "MAKEFLAGS=", "CGO_ENABLED=1")
	if output, err := c.CombinedOutput(); err != nil {
		_ = os.RemoveAll(dir)
		return "", fmt.Errorf("build: %w\n%s", err, output)
	}
	return dir, nil
}

// selectDaemonProgram returns raceDaemonName if BuildDir has that build, and otherwise "keytempod".
func (h *Harness) selectDaemonProgram() string {
	if _, err := os.Stat(filepath.Join(h.BuildDir, raceDaemonName)); err == nil {
		return raceDaemonName
	}
	return "keytempod"
}
