package main

import (
	"encoding/binary"
	"os"
	"slices"
	"time"

	"keytempo/evdev"
	"keytempo/test/vm/guest"
	"keytempo/test/waveform"
)

const ps2Keyboard = "/dev/input/by-path/platform-i8042-serio-0-event-kbd"

// feedMicrophone plays a quiet room into the microphone's pipe in real time,
// with a synthetic click for each press of Num Lock, until Enter.
func feedMicrophone() error {
	const (
		fragment = 10 * time.Millisecond
		// A click cannot begin before its key has been read.
		offset = 30 * time.Millisecond
		ahead  = 20 // fragments, to hold a click
	)
	keyboard, err := os.Open(ps2Keyboard)
	if err != nil {
		return err
	}
	defer keyboard.Close()
	pipe, err := os.OpenFile(guest.Microphone, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer pipe.Close()

	presses := make(chan time.Time, 64)
	go readPresses(keyboard, presses)
	hiss, click := waveform.NewWhiteNoise(fragment, -60), waveform.NewClick(-20)
	pending := slices.Repeat(hiss, ahead)
	for at := time.Now(); ; at = at.Add(fragment) {
		time.Sleep(time.Until(at.Add(fragment)))
		select {
		case press, typing := <-presses:
			if !typing {
				return nil
			}
			pending.Mix(min(max(press.Sub(at)+offset, 0), pending.Duration()-click.Duration()), click)
		default:
		}
		if _, err := pipe.Write(pending[:len(hiss)].EncodePCM()); err != nil {
			return err
		}
		pending = append(pending[len(hiss):], hiss...)
	}
}

func readPresses(keyboard *os.File, presses chan<- time.Time) {
	defer close(presses)
	for {
		var event struct {
			Seconds, Microseconds int64
			Type, Code            uint16
			Value                 int32
		}
		if binary.Read(keyboard, binary.NativeEndian, &event) != nil {
			return
		}
		if event.Type == evdev.TypeKey && event.Value == evdev.Pressed {
			if evdev.Key(event.Code).IsEnter() {
				return
			}
			if evdev.Key(event.Code) == evdev.KeyNumLock {
				presses <- time.Unix(event.Seconds, event.Microseconds*1000)
			}
		}
	}
}
