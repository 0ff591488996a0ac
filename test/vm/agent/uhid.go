package main

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"keytempo/evdev"
	"keytempo/test/typist"
)

// From linux/uhid.h.
const (
	uhidCreate = 11
	uhidInput  = 12

	bluetoothBus = 5
)

// bitmapKeyboard is a report descriptor with a bit for each usage of the keyboard page.
var bitmapKeyboard = []byte{
	0x05, 0x01, 0x09, 0x06, 0xa1, 0x01, // an application collection: a keyboard
	0x05, 0x07, 0x19, 0x00, 0x29, 0xe7, // usages 0 to 0xe7
	0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0xe8, // each one bit
	0x81, 0x02, 0xc0,
}

// getHIDUsage numbers a key as HID does. It knows those that passwords here take.
func getHIDUsage(key evdev.Key) int {
	const firstLetter, leftShift = 4, 0xe1
	if key == evdev.KeyLeftShift {
		return leftShift
	}
	// Escape has no character, so a second Backspace fills its index.
	return firstLetter + slices.Index(typist.LookupKeys("abcdefghijklmnopqrstuvwxyz1234567890\n\b\b\t -=[]\\\\;'`,./"), key)
}

// typeOnUHID makes a keyboard as BlueZ does for Bluetooth LE, and plays a script on it.
func typeOnUHID(input io.Reader) error {
	var script typist.Script
	if err := json.NewDecoder(input).Decode(&script); err != nil {
		return err
	}
	device, err := os.OpenFile("/dev/uhid", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer device.Close()

	create := struct {
		Type                              uint32
		Name                              [128 + 64 + 64]byte
		Size, Bus                         uint16
		Vendor, Product, Version, Country uint32
		Descriptor                        [4096]byte
	}{Type: uhidCreate, Size: uint16(len(bitmapKeyboard)), Bus: bluetoothBus, Vendor: 1, Product: 1}
	copy(create.Name[:], "wireless keyboard")
	copy(create.Descriptor[:], bitmapKeyboard)
	if err := binary.Write(device, binary.NativeEndian, create); err != nil {
		return err
	}

	report := struct {
		Type uint32
		Size uint16
		Bits [0xe8 / 8]byte
	}{Type: uhidInput, Size: 0xe8 / 8}
	return playScript(script, func(event typist.KeyEvent) error {
		usage := getHIDUsage(event.Key)
		report.Bits[usage/8] ^= 1 << (usage % 8)
		return binary.Write(device, binary.NativeEndian, report)
	})
}

// playScript sends each event in real time, to a device that has just been made.
func playScript(script typist.Script, send func(typist.KeyEvent) error) error {
	const hotplugDelay = 2 * time.Second
	start := time.Now().Add(hotplugDelay)
	for _, event := range script {
		time.Sleep(time.Until(start.Add(event.Offset)))
		if err := send(event); err != nil {
			return err
		}
	}
	time.Sleep(hotplugDelay) // queued events go with the device
	return nil
}
