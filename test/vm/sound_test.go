//go:build vm

package vm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"keytempo/audio"
	"keytempo/daemon/api"
	"keytempo/evdev"
	"keytempo/test/harness"
	"keytempo/test/typist"
	"keytempo/test/vm/guest"
	"keytempo/test/waveform"
)

// TestSound runs the installed unit against real sound servers. The typing and
// its sound are synthetic.
func TestSound(t *testing.T) {
	s := scenario{machine: bootMachine(t, machineOptions{packages: []string{"pulseaudio", "pipewire-pulse", "wireplumber"}})}
	s.addAccounts()
	s.runSteps([]step{
		{"install", scenario.installFromSource},
		{"a console login with no server", scenario.testNoSoundServer},
		{"sudo under PulseAudio", func(s scenario) { s.testUserSoundServer("pulseaudio", "pulseaudio.socket", 0) }},
		{"sudo under PipeWire", func(s scenario) {
			s.testUserSoundServer("PipeWire", "pipewire-pulse.socket pipewire.socket wireplumber", pipeWireSourceLatency)
		}},
		{"a console login with a system-wide server", scenario.testSystemSoundServer},
	})
}

const (
	recorders = "pgrep -x keytempo-sound"
	asAlice   = "setpriv --reuid alice --regid alice --init-groups env HOME=/home/alice XDG_RUNTIME_DIR=/run/user/$(id -u alice) "
)

var pipeSource = fmt.Sprintf("module-pipe-source source_name=pipe file=%s format=s16le channels=1 rate=%d", guest.Microphone, waveform.SampleRate)

const slowKeyInterval = 250 * time.Millisecond

var slowScript = typist.BuildSteadyScript(password, slowKeyInterval)

// pipeWireSourceLatency is the 8,192 frames that PipeWire 1.4's pipe source buffers. A microphone has no such delay.
const pipeWireSourceLatency = 8192 * time.Second / waveform.SampleRate

// addClickTriggers adds a tap of Num Lock, at which the guest's agent writes a click,
// sourceLatency before each text key.
func addClickTriggers(script typist.Script, sourceLatency time.Duration) typist.Script {
	result := slices.Clone(script)
	for _, event := range script {
		if offset := event.Offset - sourceLatency; event.Down && event.Key.IsText() {
			result = append(result, typist.KeyEvent{Offset: offset, Key: evdev.KeyNumLock, Down: true}, typist.KeyEvent{Offset: offset, Key: evdev.KeyNumLock})
		}
	}
	slices.SortStableFunc(result, func(a, b typist.KeyEvent) int { return cmp.Compare(a.Offset, b.Offset) })
	return result
}

func (s scenario) setSound(on bool) {
	s.runScript(fmt.Sprintf("echo 'sound = %t' >/etc/security/keytempo.toml; systemctl restart keytempod", on))
}

// testNoSoundServer times login's own PAM stack, without the screen's slowness.
func (s scenario) testNoSoundServer() {
	whole, afterEnter := map[bool][]time.Duration{}, map[bool][]time.Duration{}
	for _, on := range []bool{false, true, true, false} {
		s.setSound(on)
		for round := range 7 {
			lines := strings.Split(s.runScript(`began=$(date +%s%N); /opt/pamclient -user alice <<<`+password+`; echo $(($(date +%s%N) - began))`), "\n")
			var end harness.Event
			s.requireNoError(json.Unmarshal([]byte(lines[len(lines)-2]), &end))
			took, err := strconv.Atoi(lines[len(lines)-1])
			s.requireNoError(err)
			if end.Result.Status != harness.Success {
				s.Fatalf("the login failed: %v", lines)
			}
			if round > 0 { // the emulator is slow on new code
				whole[on], afterEnter[on] = append(whole[on], time.Duration(took)), append(afterEnter[on], end.Result.ResultLatency)
			}
		}
	}
	for _, on := range []bool{false, true} {
		s.Logf("sound = %t: the whole login %s; from Enter %s", on, formatDurations(whole[on]), formatDurations(afterEnter[on]))
	}

	s.setSound(true)
	if seen := s.runScript("nsenter -m -t $(systemctl show -P MainPID keytempod) find /home /root -mindepth 1"); seen != "" {
		s.Fatalf("the unit lets the daemon see:\n%s", seen)
	}
	s.openLoginPrompt("alice")
	if pids, found := s.tryScript(recorders); found {
		s.Fatalf("with no server there is a recorder: %s", pids)
	}
	s.typeKeys(slowScript)
	s.assertNoSoundServer(s.waitForLoginResult())
	s.assertNoSoundServer(s.runSudo(slowScript))
}

func (s scenario) assertNoSoundServer(admitted bool) {
	s.Helper()
	if status := s.getStatus("alice"); !admitted || status.SoundReason != audio.ErrNoServer.Error() {
		s.Fatalf("admitted: %t, with %+v", admitted, status)
	}
}

func formatDurations(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("%d ms (median of %d; %d to %d)",
		times[len(times)/2].Milliseconds(), len(times), times[0].Milliseconds(), times[len(times)-1].Milliseconds())
}

func (s scenario) testUserSoundServer(name, units string, sourceLatency time.Duration) {
	s.runScript("rm -rf /run/sound; install -d -o alice /run/sound; " + asAlice + "systemctl --user start " + units)
	pactl := asAlice + "pactl "
	if info := s.runScript(pactl + "info | grep 'Server Name'"); !strings.Contains(info, name) {
		s.Fatalf("expected %s; got %s", name, info)
	}
	s.runScript(pactl + "load-module " + pipeSource)
	s.waitUntil(pactl + "set-default-source pipe && [ $(" + pactl + "get-default-source) = pipe ]")
	s.assertSoundInUse("alice", pactl, sourceLatency, s.openSudoPrompt, s.waitForSudoResult)

	// Only CAP_KILL ends a recorder that its user has stopped.
	s.openSudoPrompt()
	s.waitUntil(recorders + " -u alice")
	s.runScript(asAlice + "kill -STOP $(" + recorders + ")")
	s.typeKeys(slowScript)
	if !s.waitForSudoResult() {
		s.Fatal("a stopped recorder cost the login")
	}
	s.waitUntil("! " + recorders)
	s.runScript(asAlice + "systemctl --user stop " + units + " " + strings.ReplaceAll(units, ".socket", ".service"))
}

func (s scenario) testSystemSoundServer() {
	s.runScript(`rm -rf /run/sound; install -d -o pulse /run/sound; usermod -aG pulse-access root
		systemd-run --quiet --unit=system-pulse pulseaudio --system -n -L module-native-protocol-unix -L '` + pipeSource + `'`)
	const pactl = "pactl --server unix:/run/pulse/native "
	s.waitUntil(pactl + "info")
	s.assertSoundInUse("nobody", pactl, 0, func() { s.openLoginPrompt("alice") }, s.waitForLoginResult)
}

// assertSoundInUse types the password aloud at a prompt. An emulator that falls behind
// costs a prompt its sound, so there are three tries.
func (s scenario) assertSoundInUse(recorderUser, pactl string, sourceLatency time.Duration, prompt func(), admitted func() bool) {
	s.Helper()
	var status api.Status
	for try := 1; try <= 3; try++ {
		prompt()
		s.waitUntil(pactl + "list source-outputs | grep 'application.name = \"keytempo\"'")
		if got := s.runScript("ps -o user= -p $(" + recorders + ")"); got != recorderUser {
			s.Fatalf("the recorder runs as %s, expected %s", got, recorderUser)
		}
		s.runScript("/opt/agent microphone &>/run/microphone.log &")
		s.waitUntil("ls -l /proc/$(pgrep -fx '/opt/agent microphone')/fd | grep " + guest.Microphone)
		pause := typist.Script{{Offset: time.Second, Key: evdev.KeyEnter}} // Concat drops the key, and keeps its time
		s.typeKeys(addClickTriggers(pause.Concat(slowScript), sourceLatency))
		if !admitted() {
			s.Fatal("a learning account was refused")
		}
		s.waitUntil("! " + recorders)
		if status = s.getStatus("alice"); status.Sound == api.SoundInUse {
			s.Logf("sound is in use at try %d, recorded as %s", try, recorderUser)
			return
		}
		s.Logf("try %d: %s", try, status.SoundReason)
	}
	s.Fatalf("sound is %s: %s\n%s", status.Sound, status.SoundReason, s.runScript("cat /run/microphone.log"))
}
