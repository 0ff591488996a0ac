// Package guest is what the VM tests and their agent say to each other.
package guest

import "time"

// ScriptTimeout is when the agent kills a script, so that every request gets a reply.
const ScriptTimeout = 150 * time.Second

// Port is the name of the virtio-serial port.
const Port = "agent"

// Microphone is the pipe that a sound server reads in place of a sound card.
const Microphone = "/run/sound/microphone"

// A Request is a bash script to run as root. An empty one reads tty1's screen.
type Request struct {
	Script string
	Input  []byte
}

// A Reply is a script's standard output and error, and why it failed, if it did.
type Reply struct {
	Output  []byte
	Failure string
}
