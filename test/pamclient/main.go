// Pamclient authenticates through the real libpam, as login does. It prints one JSON event per
// line, and answers each prompt with a line of standard input. It is a separate process so that
// tests can give it fake accounts and kill it.
package main

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#cgo LDFLAGS: -lpam
#include <security/pam_appl.h>
#include <stdlib.h>
extern int converse(int, struct pam_message **, struct pam_response **, void *);
extern void recordFailDelay(int, unsigned, void *);
*/
import "C"

import (
	"bufio"
	"encoding/json"
	"flag"
	"log"
	"os"
	"time"
	"unsafe"

	"keytempo/test/harness"
)

var (
	answers                  = bufio.NewScanner(os.Stdin)
	lastAnswerTime           time.Time
	promptLatency, failDelay time.Duration
)

// hostAppdata is the conversation's appdata_ptr. Hosts dereference it in both callbacks.
var hostAppdata = C.malloc(1)

func checkAppdata(appdata unsafe.Pointer) {
	if appdata != hostAppdata {
		log.Fatalf("a callback got appdata_ptr %p, expected %p", appdata, hostAppdata)
	}
}

func main() {
	confdir := flag.String("confdir", "/etc/pam.d", "directory of PAM services")
	service := flag.String("service", "login", "PAM service")
	user := flag.String("user", "", "user to authenticate")
	tty := flag.String("tty", "tty1", "PAM_TTY")
	rhost := flag.String("rhost", "", "PAM_RHOST")
	tries := flag.Int("tries", 1, "number of attempts on one PAM handle")
	setcred := flag.Bool("setcred", true, "call pam_setcred after success")
	silent := flag.Bool("silent", false, "authenticate with PAM_SILENT, as sudo does")
	passwd := flag.Bool("passwd", false, "call pam_chauthtok in place of pam_authenticate")
	denyMemfd := flag.Bool("deny-memfd", false, "have the kernel deny shared mappings, as a security module may")
	flag.Parse()
	if *denyMemfd {
		denySharedMappings()
	}

	conversation := C.struct_pam_conv{conv: (*[0]byte)(C.converse), appdata_ptr: hostAppdata}
	var handle *C.pam_handle_t
	if status := C.pam_start_confdir(C.CString(*service), C.CString(*user), &conversation, C.CString(*confdir), &handle); status != C.PAM_SUCCESS {
		log.Fatal("pam_start_confdir: status ", status)
	}
	C.pam_set_item(handle, C.PAM_TTY, unsafe.Pointer(C.CString(*tty)))
	C.pam_set_item(handle, C.PAM_RHOST, unsafe.Pointer(C.CString(*rhost)))
	C.pam_set_item(handle, C.PAM_FAIL_DELAY, C.recordFailDelay) // reported, not slept

	var result harness.Result
	status := C.int(C.PAM_AUTH_ERR)
	for try := 0; try < *tries && status != C.PAM_SUCCESS; try++ {
		lastAnswerTime = time.Now()
		switch {
		case *passwd:
			status = C.pam_chauthtok(handle, 0)
		case *silent:
			status = C.pam_authenticate(handle, C.PAM_SILENT)
		default:
			status = C.pam_authenticate(handle, 0)
		}
		result.PromptLatency, result.ResultLatency = promptLatency, time.Since(lastAnswerTime)
	}
	if status != C.PAM_SUCCESS {
		result.FailDelay = failDelay
	} else if *setcred {
		status = C.pam_setcred(handle, C.PAM_ESTABLISH_CRED)
		C.pam_setcred(handle, C.PAM_REINITIALIZE_CRED) // hosts repeat it
	}
	C.pam_end(handle, status)
	result.Status = harness.PAMStatus(status)
	emitEvent(harness.Event{Result: &result})
}

func emitEvent(e harness.Event) {
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		log.Fatal(err)
	}
}

//export converse
func converse(count C.int, messages **C.struct_pam_message, out **C.struct_pam_response, appdata unsafe.Pointer) C.int {
	checkAppdata(appdata)
	*out = (*C.struct_pam_response)(C.calloc(C.size_t(count), C.sizeof_struct_pam_response))
	responses := unsafe.Slice(*out, count)
	for i, message := range unsafe.Slice(messages, count) {
		text := C.GoString(message.msg)
		if message.msg_style != C.PAM_PROMPT_ECHO_OFF {
			emitEvent(harness.Event{Message: text})
			continue
		}
		promptLatency = time.Since(lastAnswerTime)
		emitEvent(harness.Event{Prompt: text})
		if !answers.Scan() || answers.Text() == harness.CancelAnswer {
			return C.PAM_CONV_ERR
		}
		responses[i].resp, lastAnswerTime = C.CString(answers.Text()), time.Now()
	}
	return C.PAM_SUCCESS
}

//export recordFailDelay
func recordFailDelay(_ C.int, microseconds C.unsigned, appdata unsafe.Pointer) {
	checkAppdata(appdata)
	failDelay = time.Duration(microseconds) * time.Microsecond
}
