package bus

import (
	"fmt"

	"keytempo/daemon/api"

	"golang.org/x/sys/unix"
)

// passwordBufferSize is twice libpam's limit on a response. The PAM module repeats it.
const passwordBufferSize = 1024

// A passwordMemfd is a memfd of sealed size in which the PAM module leaves the
// password, terminated by a zero byte. The password is thus in no message, where the
// bus would copy it and nobody could wipe it.
//
// The daemon creates and sends it. godbus cannot close a
// descriptor that a message carries but does not name, so the bus policy lets
// none reach the daemon.
type passwordMemfd struct{ fd int }

func newPasswordMemfd() (*passwordMemfd, error) {
	fd, err := unix.MemfdCreate("keytempo", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("%w: create: %w", api.ErrNoMemfd, err)
	}
	b := &passwordMemfd{fd}
	if err = unix.Ftruncate(fd, passwordBufferSize); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		b.close()
		return nil, fmt.Errorf("%w: seal: %w", api.ErrNoMemfd, err)
	}
	return b, nil
}

// moveTo copies the content to buffer and wipes the memfd.
func (b *passwordMemfd) moveTo(buffer *[passwordBufferSize]byte) error {
	_, err := unix.Pread(b.fd, buffer[:], 0)
	_, _ = unix.Pwrite(b.fd, make([]byte, passwordBufferSize), 0) // closing frees the page in any case
	if err != nil {
		return fmt.Errorf("read the password memfd: %w", err)
	}
	return nil
}

// close must wait until the caller has disconnected. godbus sends a reply after its
// handler returns, and a descriptor closed before then could be anyone's.
func (b *passwordMemfd) close() { _ = unix.Close(b.fd) }
