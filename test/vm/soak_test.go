//go:build vm && soak

package vm

import (
	"testing"
	"time"
)

// TestSoakInVM has the loads that need a real kernel and a real system bus.
func TestSoakInVM(t *testing.T) {
	newScenario(t, machineOptions{}).runSteps([]step{
		{"install", scenario.installFromSource},
		{"seed a profile", scenario.seedProfile},
		{"enforce", scenario.enforceAlice},
		{"log in", func(s scenario) { s.assertGenuineAdmitted(s.logInAsAlice) }},
		{"keyboard hot-plug churn", scenario.testKeyboardChurn},
		{"a user at the bus's quotas", scenario.testBusQuotas},
	})
}

func (s scenario) testKeyboardChurn() {
	const (
		descriptors = "ls /proc/$(pidof keytempod)/fd | wc -l"
		bobPrompt   = "/opt/pamclient -user bob -tty pts/9"
	)
	s.waitForOpenKeyboards("0")
	daemon, before := s.runScript("pidof keytempod"), s.runScript(descriptors)
	s.runScript(`modprobe uinput
		systemd-run -q --unit=churn -p StandardOutput=file:/run/plugged /opt/agent churn
		systemd-run -q --unit=killed sh -c 'while :; do sleep 2 | timeout -s KILL 1 ` + bobPrompt + `; done'`)
	logins := func() {
		for range 5 {
			s.assertMismatchAndClear(s.runSudo(buildFastScript(password)))
			s.assertGenuineAdmitted(s.runSudo)
		}
	}
	// First the keyboards are opened anew all the time, and then they stay open.
	logins()
	s.runScript(`systemd-run -q --unit=held sh -c 'sleep 1h | ` + bobPrompt + `'`)
	logins()

	s.runScript("systemctl is-active churn && systemctl is-active killed && systemctl is-active held && systemctl stop churn killed")
	s.waitForOpenKeyboards("1")
	s.runScript("systemctl stop held")
	s.waitUntil(`[ "$(` + descriptors + `)" -le ` + before + ` ]`)
	if s.runScript("pidof keytempod") != daemon {
		s.Error("the daemon died")
	}
	s.Logf("%s keyboards were created and destroyed; %s descriptors before, and %s after", s.runScript("wc -l </run/plugged"), before, s.runScript(descriptors))
}

// testBusQuotas logs in while bob holds every connection that the bus allows him.
func (s scenario) testBusQuotas() {
	s.runScript("echo root:" + bobPassword + ` | chpasswd; echo "PS1='ready> '" >/root/.profile`)
	pid := s.runScript(daemonPID)
	s.runScript("systemd-run --quiet --unit=flood --uid=bob -p StandardOutput=file:/run/flood -p StandardError=inherit /opt/agent flood")
	s.Cleanup(func() { s.tryScript("systemctl stop flood") })
	s.runScript("until grep -q '^[1-9][0-9]* replies' /run/flood; do systemctl is-active flood || { cat /run/flood; exit 1; }; sleep 2; done")
	s.Log(s.runScript("head -n 1 /run/flood"))

	start := time.Now()
	if !s.logIn("root", buildFastScript(bobPassword)) {
		s.Error("root's console login was refused")
	}
	s.Logf("root logged in after %.1f s", time.Since(start).Seconds())
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.Log(s.runScript("systemctl is-active --quiet flood; tail -n 1 /run/flood"))
	if after := s.runScript(daemonPID); after != pid {
		s.Errorf("the daemon's PID changed from %s to %s", pid, after)
	}
}
