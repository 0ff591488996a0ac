package evdev

import "golang.org/x/sys/unix"

// The direction bits of an ioctl number differ between architectures, and x/sys
// lacks evdev's numbers. So the bits of _IOW come from a request that it has:
// TUNSETIFF is _IOW('T', 202, int) everywhere.
const (
	ioctlTypeShift, ioctlSizeShift = 8, 16
	ioctlWrite                     = unix.TUNSETIFF &^ (4<<ioctlSizeShift | 'T'<<ioctlTypeShift | 202)

	requestSetClock = ioctlWrite | 4<<ioctlSizeShift | 'E'<<ioctlTypeShift | 0xa0  // EVIOCSCLOCKID, with an int
	requestSetMask  = ioctlWrite | 16<<ioctlSizeShift | 'E'<<ioctlTypeShift | 0x93 // EVIOCSMASK, with a struct input_mask
)
