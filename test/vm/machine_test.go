//go:build vm

// Package vm tests keytempo on a real kernel, with the real login, sudo and
// sshd, by typing on an emulated keyboard.
package vm

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"keytempo/test/harness"
	"keytempo/test/vm/guest"
)

// vmTimeout bounds every wait. Software emulation on a busy host is slow.
const vmTimeout = guest.ScriptTimeout + 30*time.Second

var (
	release   = flag.String("release", "trixie", "the guest's Debian release: bookworm, trixie or sid")
	systemBus = flag.String("bus", "dbus-broker", "the guest's system bus: dbus-broker or dbus-daemon")
	filesPath = flag.String("files", "", "the tar file that the guest unpacks in /opt; make builds it")
)

// machineOptions are what a test needs beyond the default machine.
type machineOptions struct {
	// packages are installed in a variant image, unless the default image has them all.
	packages []string
	// kernelArguments are appended to the kernel's command line.
	kernelArguments []string
}

// A machine is a running guest. Copies share it, and fail different tests.
type machine struct {
	*testing.T
	qmp, agent *jsonConn
}

// A jsonConn is a socket that carries JSON both ways.
type jsonConn struct {
	net.Conn
	*json.Decoder
}

// buildImage returns the directory of the image for the release and extra packages.
func buildImage(t *testing.T, packages []string) string {
	t.Helper()
	build := exec.Command("./build-image", append([]string{*release}, packages...)...)
	build.Stderr = os.Stderr
	output, err := build.Output()
	if err != nil {
		t.Fatalf("%s: %v", build, err)
	}
	return strings.TrimSpace(string(output))
}

// bootMachine starts a temporary copy of the image, with this checkout's build in /opt.
func bootMachine(t *testing.T, options machineOptions) machine {
	if *systemBus != "dbus-broker" && *systemBus != "dbus-daemon" {
		t.Fatalf("the bus is %q, expected dbus-broker or dbus-daemon", *systemBus)
	}
	if *filesPath == "" {
		t.Fatal("-files is empty; run the VM tests with make test-vm")
	}
	image, dir := buildImage(t, options.packages), t.TempDir()
	kernelArguments := append([]string{
		"root=/dev/vda", "rw", "quiet", "nomodeset", "console=ttyS0",
		"mitigations=off", // speculation barriers are slow under emulation
		"norandmaps",      // QEMU translates a library again for every address that it is mapped at
		"modprobe.blacklist=kvm_amd,ata_piix,ata_generic,floppy,parport_pc,ppdev", // unused, and slow to load
		"init=/usr/local/sbin/select-bus", "system_bus=" + *systemBus,
	}, options.kernelArguments...)

	qemu := exec.Command("qemu-system-x86_64",
		"-accel", "tcg", "-M", "pc", "-smp", "2", "-m", "1536", "-nic", "none", "-display", "none", "-vga", "std", "-serial", "file:serial",
		"-kernel", image+"/kernel", "-initrd", image+"/initrd", "-append", strings.Join(kernelArguments, " "),
		"-drive", "if=virtio,format=raw,snapshot=on,file="+image+"/disk.raw",
		"-drive", "if=virtio,format=raw,readonly=on,file="+*filesPath,
		"-device", "qemu-xhci", "-device", "virtio-serial",
		"-chardev", "socket,id=agent,path=agent,server=on,wait=off", "-device", "virtserialport,chardev=agent,name="+guest.Port,
		"-qmp", "unix:qmp,server=on,wait=off")
	qemu.Dir, qemu.Stderr, qemu.SysProcAttr = dir, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = qemu.Process.Kill()
		_ = qemu.Wait()
		if output, err := os.ReadFile(filepath.Join(dir, "serial")); err == nil && t.Failed() {
			t.Logf("the end of the serial console's output:\n%s", output[max(0, len(output)-2000):])
		}
	})

	m := machine{t, dialSocket(t, filepath.Join(dir, "qmp")), dialSocket(t, filepath.Join(dir, "agent"))}
	m.runMonitorCommand(`{"execute":"qmp_capabilities"}`)
	m.readReply()
	m.assertPlatform()
	return m
}

// assertPlatform checks that the guest runs the requested release and bus, and logs their versions.
func (m machine) assertPlatform() {
	m.Helper()
	// dbus-broker's launcher is the unit's main process.
	if program := m.runScript("readlink /proc/$(systemctl show -P MainPID dbus.service)/exe"); !strings.HasPrefix(filepath.Base(program), *systemBus) {
		m.Fatalf("the system bus is %s, expected %s", program, *systemBus)
	}
	if name := m.runScript(`. /etc/os-release; echo "$PRETTY_NAME"`); !strings.Contains(name, *release) {
		m.Fatalf("the guest is %s, expected %s", name, *release)
	}
	m.Logf("%s: %s", *release, m.runScript(
		`dpkg-query -W -f '${Package} ${Version}, ' systemd libpam0g sudo sudo-rs polkitd `+*systemBus+` 2>/dev/null || true; uname -r`))
}

func dialSocket(t *testing.T, socket string) *jsonConn {
	var conn net.Conn
	if err := harness.WaitUntil(socket, func() bool {
		var err error
		conn, err = net.Dial("unix", socket)
		return err == nil
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &jsonConn{conn, json.NewDecoder(conn)}
}

func (m machine) requireNoError(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// runMonitorCommand gives QEMU one command, and skips the events before its answer.
func (m machine) runMonitorCommand(command string) {
	m.Helper()
	m.requireNoError(m.qmp.SetDeadline(time.Now().Add(vmTimeout)))
	_, err := fmt.Fprintln(m.qmp, command)
	m.requireNoError(err)
	for {
		var answer struct{ Return, Error json.RawMessage }
		m.requireNoError(m.qmp.Decode(&answer))
		if answer.Error != nil {
			m.Fatalf("%s: %s", command, answer.Error)
		}
		if answer.Return != nil {
			return
		}
	}
}

func (m machine) readReply() (reply guest.Reply) {
	m.Helper()
	m.requireNoError(m.agent.SetDeadline(time.Now().Add(vmTimeout)))
	m.requireNoError(m.agent.Decode(&reply))
	return reply
}

func (m machine) sendRequest(request guest.Request) guest.Reply {
	m.Helper()
	m.requireNoError(m.agent.SetDeadline(time.Now().Add(vmTimeout)))
	m.requireNoError(json.NewEncoder(m.agent).Encode(request))
	return m.readReply()
}

// tryScript runs a script as root, and returns its output and whether it succeeded.
func (m machine) tryScript(script string) (string, bool) {
	m.Helper()
	reply := m.sendRequest(guest.Request{Script: script})
	return strings.TrimSpace(string(reply.Output)), reply.Failure == ""
}

// runScript runs a script that must succeed.
func (m machine) runScript(script string) string {
	m.Helper()
	output, ok := m.tryScript(script)
	if !ok {
		m.Fatalf("in the guest, this failed:\n%s\n%s", script, output)
	}
	return output
}

func (m machine) writeFile(path, content string) {
	m.Helper()
	if reply := m.sendRequest(guest.Request{Script: "cat >" + path, Input: []byte(content)}); reply.Failure != "" {
		m.Fatalf("write %s in the guest: %s", path, reply.Output)
	}
}

// waitUntil repeats a condition in the guest until it holds.
func (m machine) waitUntil(condition string) {
	m.Helper()
	m.runScript("for i in {1..300}; do if " + condition + "; then exit 0; fi; sleep 0.1; done; exit 1")
}

func (m machine) reboot() {
	m.Helper()
	m.runScript("systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot")
	m.readReply()
}
