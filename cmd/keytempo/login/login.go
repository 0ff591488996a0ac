// Package login authenticates through the machine's own PAM stack, as login
// does, but opens no session. It holds a password only in memory that libpam wipes.
package login

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -lpam
#include <security/pam_appl.h>
#include <stdlib.h>
extern int converse(int, struct pam_message **, struct pam_response **, void *);
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/cgo"
	"unsafe"
)

// ErrRejected means that the PAM stack returned a failure, for any reason.
var ErrRejected = errors.New("refused")

// A Login names the user and the PAM service to authenticate through.
type Login struct {
	User, Service string
	Dir           string // of PAM services; empty for the system default
	// Input must not be buffered, or a password would stay in the buffer.
	Input *os.File
	// ShowMessage receives each of the stack's prompts and messages.
	ShowMessage func(text string, isPrompt bool)
}

type conversation struct {
	Login
	err error // from reading an answer
}

// Authenticate runs the stack once. It returns io.EOF if Input ends at a prompt.
func (l Login) Authenticate() error {
	// Modules may keep state for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	state := &conversation{Login: l}
	stateHandle := cgo.NewHandle(state)
	defer stateHandle.Delete()
	data := (*cgo.Handle)(C.malloc(C.size_t(unsafe.Sizeof(stateHandle))))
	defer C.free(unsafe.Pointer(data))
	*data = stateHandle

	user, service := C.CString(l.User), C.CString(l.Service)
	defer C.free(unsafe.Pointer(user))
	defer C.free(unsafe.Pointer(service))
	var dir *C.char
	if l.Dir != "" {
		dir = C.CString(l.Dir)
		defer C.free(unsafe.Pointer(dir))
	}
	var handle *C.pam_handle_t
	callback := C.struct_pam_conv{conv: (*[0]byte)(C.converse), appdata_ptr: unsafe.Pointer(data)}
	status := C.pam_start_confdir(service, user, &callback, dir, &handle) //nolint:gocritic // cgo's own pointer check
	if status != C.PAM_SUCCESS {
		return fmt.Errorf("start PAM: %s", C.GoString(C.pam_strerror(nil, status)))
	}
	defer func() { C.pam_end(handle, status) }()

	if status = C.pam_authenticate(handle, 0); status == C.PAM_SUCCESS {
		// Only for pam_faillock, which resets its failure count here. Otherwise
		// occasional typos would accumulate and lock the account.
		C.pam_acct_mgmt(handle, C.PAM_SILENT)
		status = C.pam_setcred(handle, C.PAM_ESTABLISH_CRED) // triggers the profile update
	}
	switch {
	case state.err != nil:
		return state.err
	case status != C.PAM_SUCCESS:
		return fmt.Errorf("%w: %s", ErrRejected, C.GoString(C.pam_strerror(handle, status)))
	}
	C.pam_setcred(handle, C.PAM_DELETE_CRED)
	return nil
}

//export converse
func converse(count C.int, messages **C.struct_pam_message, out **C.struct_pam_response, data unsafe.Pointer) C.int {
	state := (*cgo.Handle)(data).Value().(*conversation)
	list := (*C.struct_pam_response)(C.calloc(C.size_t(count), C.sizeof_struct_pam_response))
	if list == nil {
		return C.PAM_BUF_ERR
	}
	responses := unsafe.Slice(list, count)
	for i, message := range unsafe.Slice(messages, count) {
		if state.err != nil {
			break
		}
		isPrompt := message.msg_style == C.PAM_PROMPT_ECHO_OFF || message.msg_style == C.PAM_PROMPT_ECHO_ON
		if state.ShowMessage(C.GoString(message.msg), isPrompt); isPrompt {
			responses[i].resp = (*C.char)(C.malloc(C.PAM_MAX_RESP_SIZE))
			state.err = readLine(state.Input, getResponseBuffer(responses[i]))
		}
	}
	if state.err == nil {
		*out = list
		return C.PAM_SUCCESS
	}
	for _, response := range responses {
		if response.resp != nil {
			clear(getResponseBuffer(response))
			C.free(unsafe.Pointer(response.resp))
		}
	}
	C.free(unsafe.Pointer(list))
	return C.PAM_CONV_ERR
}

func getResponseBuffer(r C.struct_pam_response) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(r.resp)), C.PAM_MAX_RESP_SIZE)
}

// readLine reads one line into line, as a NUL-terminated string.
func readLine(input io.Reader, line []byte) error {
	for i := range line {
		if _, err := io.ReadFull(input, line[i:i+1]); err != nil {
			return err
		}
		if line[i] == '\n' {
			line[i] = 0
			return nil
		}
	}
	return fmt.Errorf("the answer is too long for PAM: the limit is %d bytes", len(line)-1)
}
