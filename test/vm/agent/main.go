// Agent runs inside the test machine. "agent serve" runs the test's commands as
// root, "agent uinput" and "agent uhid" type a script on a software keyboard,
// "agent churn" creates and destroys keyboards, "agent flood" uses up its user's
// quota of bus connections, and "agent microphone" makes the sound of the keys.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"keytempo/test/vm/guest"
)

func main() {
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "serve":
		err = serveRequests()
	case "uinput":
		err = typeOnUinput(os.Stdin)
	case "churn":
		err = churnKeyboards()
	case "flood":
		err = floodBus()
	case "uhid":
		err = typeOnUHID(os.Stdin)
	case "microphone":
		err = feedMicrophone()
	default:
		err = errors.New("usage: agent serve|uinput|uhid|churn|flood|microphone")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serveRequests() error {
	port, err := os.OpenFile("/dev/virtio-ports/"+guest.Port, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	requests, replies := json.NewDecoder(port), json.NewEncoder(port)
	for reply := (guest.Reply{}); ; {
		if err := replies.Encode(reply); err != nil { // the first says that the machine is up
			return err
		}
		var request guest.Request
		if err := requests.Decode(&request); err != nil {
			return err
		}
		if request.Script == "" {
			reply = readScreen()
		} else {
			reply = runScript(request)
		}
	}
}

func runScript(request guest.Request) guest.Reply {
	ctx, cancel := context.WithTimeout(context.Background(), guest.ScriptTimeout)
	defer cancel()
	c := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", request.Script)
	c.Stdin, c.WaitDelay = bytes.NewReader(request.Input), time.Second
	output, err := c.CombinedOutput()
	if err != nil {
		return guest.Reply{Output: output, Failure: err.Error()}
	}
	return guest.Reply{Output: output}
}

// readScreen returns tty1's text. Starting a process for it would slow the guest.
func readScreen() guest.Reply {
	device, err := os.Open("/dev/vcsa1")
	if err != nil {
		return guest.Reply{Failure: err.Error()}
	}
	defer device.Close()
	cells, err := io.ReadAll(device)
	if err != nil || len(cells) < 4 {
		return guest.Reply{Failure: "cannot read the screen"}
	}
	// Rows, columns and the cursor position, then a character and a colour for each cell.
	columns := int(cells[1])
	var text []byte
	for i := 0; 4+2*i < len(cells); i++ {
		if text = append(text, cells[4+2*i]); (i+1)%columns == 0 {
			text = append(bytes.TrimRight(text, " "), '\n')
		}
	}
	return guest.Reply{Output: bytes.TrimSpace(text)}
}
