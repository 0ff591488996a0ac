//go:build vm

package vm

func (s scenario) testBusRestart() {
	const busPID = "systemctl show -P MainPID dbus.service"
	before := s.runScript(busPID)
	// logind does not reconnect by itself. keytempod must.
	s.runScript("systemctl restart dbus.service; systemctl restart systemd-logind")
	if s.runScript(busPID) == before {
		s.Fatalf("the bus still has PID %s", before)
	}
	s.assertPlatform()
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.assertMismatchAndClear(s.runSudo(buildFastScript(password)))
	s.assertGenuineAdmitted(s.runSudo)
}
