package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"keytempo/evdev"
	"keytempo/test/typist"
)

// From linux/uinput.h.
const (
	setEventBit  = 0x40045564
	setKeyBit    = 0x40045565
	createDevice = 0x5501

	ps2Bus = 0x11
)

// typeOnUinput plays a script on a new keyboard.
func typeOnUinput(input io.Reader) error {
	var script typist.Script
	if err := json.NewDecoder(input).Decode(&script); err != nil {
		return err
	}
	device, err := createUinputKeyboard()
	if err != nil {
		return err
	}
	defer device.Close()
	return playScript(script, func(event typist.KeyEvent) error {
		_, err := device.Write(typist.Script{event}.EncodeEvents(0))
		return err
	})
}

// churnKeyboards plugs and unplugs keyboards until it is killed, and prints a line for each.
func churnKeyboards() error {
	for turn := 0; ; turn++ {
		device, err := createUinputKeyboard()
		if err != nil {
			return err
		}
		// Some go before udev or the daemon has seen them.
		time.Sleep(time.Duration(turn%4) * 300 * time.Millisecond)
		fmt.Println(turn)
		if err := device.Close(); err != nil {
			return err
		}
	}
}

// createUinputKeyboard makes a keyboard that claims to be the PS/2 one, until it is closed.
func createUinputKeyboard() (*os.File, error) {
	device, err := os.OpenFile("/dev/uinput", os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	fd := int(device.Fd())
	err = unix.IoctlSetInt(fd, setEventBit, evdev.TypeKey)
	for key := 1; key < 128; key++ {
		err = errors.Join(err, unix.IoctlSetInt(fd, setKeyBit, key))
	}
	description := struct {
		Name                          [80]byte
		Bus, Vendor, Product, Version uint16
		Effects                       uint32
		Axes                          [4 * 64]int32
	}{Bus: ps2Bus, Vendor: 1, Product: 1}
	copy(description.Name[:], "AT Translated Set 2 keyboard")
	if err = errors.Join(err, binary.Write(device, binary.NativeEndian, description), unix.IoctlSetInt(fd, createDevice, 0)); err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return device, nil
}
