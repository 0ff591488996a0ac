package capture

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"keytempo/audio"
)

const (
	// Unlike the daemon's path, this is the same program after an upgrade.
	selfExecutable = "/proc/self/exe"

	userSocketFormat = "/run/user/%d/pulse/native"
	systemSocket     = "/run/pulse/native"
	systemGroup      = "pulse-access"
	nobodyID         = 65534

	// Each recorder is a process. Further prompts are scored by timing alone.
	maxRecorders = 8
)

var errTooManyPrompts = errors.New("too many prompts were open")

// startRecording returns nil if sound is off or there are too many recorders.
func (m *Manager) startRecording(request Request) *audio.Recording {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !request.Settings.Sound.Enabled || len(m.recordings) == maxRecorders {
		return nil
	}
	recording := audio.Start(selfExecutable, func() []audio.Server { return listSoundServers(request) })
	m.recordings[recording] = request.Seat
	return recording
}

// stopRecording returns what a result of startRecording has heard, without waiting.
func (m *Manager) stopRecording(recording *audio.Recording) audio.Envelope {
	if recording == nil {
		return audio.Envelope{Trouble: errTooManyPrompts}
	}
	m.mu.Lock()
	delete(m.recordings, recording)
	m.mu.Unlock()
	return recording.Stop()
}

// listSoundServers returns where to look for the seat's microphone, best first.
func listSoundServers(request Request) (servers []audio.Server) {
	if socket := request.Settings.Sound.Socket; socket != "" {
		server := audio.Server{Socket: socket, UID: nobodyID, GID: nobodyID}
		var stat syscall.Stat_t
		if syscall.Stat(socket, &stat) == nil && stat.Uid != 0 {
			server.UID, server.GID = stat.Uid, stat.Gid
		}
		return []audio.Server{server}
	}
	// Only the active session's user may open the seat's sound card. No server runs for root.
	if uid, found := request.LookupActiveUID(); found && uid != 0 {
		// The server checks the uid, so the recorder needs none of the user's groups.
		servers = append(servers, audio.Server{Socket: fmt.Sprintf(userSocketFormat, uid), UID: uid, GID: nobodyID})
	}
	if _, err := os.Lstat(systemSocket); err == nil {
		servers = append(servers, audio.Server{Socket: systemSocket, UID: nobodyID, GID: lookupSystemGID()})
	}
	return servers
}

// lookupSystemGID returns the group that a system-wide PulseAudio admits, or nobodyID.
func lookupSystemGID() uint32 {
	if group, err := user.LookupGroup(systemGroup); err == nil {
		if gid, err := strconv.ParseUint(group.Gid, 10, 32); err == nil {
			return uint32(gid)
		}
	}
	return nobodyID
}
