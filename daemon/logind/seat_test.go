package logind

import "testing"

func TestResolveSeat(t *testing.T) {
	const alice, bob, greeterUID = 1000, 1001, 120
	var (
		login  = Request{Privileged: true, Service: "login", TTY: "/dev/tty1"}
		gdm    = Request{Privileged: true, Service: "gdm-password", TTY: "/dev/tty1"}
		sudo   = Request{Privileged: true, Setuid: true, Service: "sudo", TTY: "/dev/pts/3"}
		su     = Request{Privileged: true, Setuid: true, Service: "su", TTY: "tty2"}
		locker = Request{UID: alice, Service: "swaylock"}

		active   = Session{UID: alice, Seat: "seat1", Class: "user", Active: true}
		inactive = Session{UID: alice, Seat: "seat1", Class: "user"}
		remote   = Session{UID: alice, Class: "user", Active: true, Remote: true}
		bobs     = Session{UID: bob, Seat: "seat1", Class: "user", Active: true}
	)
	greeterOn := func(seat string) Session { return Session{UID: greeterUID, Seat: seat, Class: "greeter", Active: true} }
	inSession := func(own Session, activeSessions ...Session) View {
		return View{Running: true, Session: own, SessionUID: &own.UID, ActiveSessions: activeSessions}
	}
	inUserManager := func(activeSessions ...Session) View {
		return View{Running: true, SessionUID: new(uint32(alice)), ActiveSessions: activeSessions}
	}
	for _, c := range []struct {
		name     string
		request  Request
		view     View
		expected string
	}{
		{"console login needs no view", login, View{}, "seat0"},
		{"greeter outside any session", gdm, View{Running: true}, "seat0"},
		{"greeter in a remote session", gdm, inSession(remote), ""},
		{"sudo in the active session", sudo, inSession(active), "seat1"},
		{"sudo over ssh while the user is at a seat", sudo, inSession(remote, active), ""},
		{"sudo in a desktop terminal", sudo, inUserManager(greeterOn("seat0"), active), "seat1"},
		{"sudo in the user manager while another user is active", sudo, inUserManager(bobs), ""},
		{"sudo in the user manager while a greeter is active", sudo, inUserManager(greeterOn("seat1")), ""},
		{"sudo in an inactive session", sudo, inSession(inactive, bobs), ""},
		{"sudo from cron", sudo, View{Running: true}, ""},
		{"sudo without logind", sudo, View{}, "seat0"},
		{"su on a console outside any session", su, View{Running: true}, "seat0"},
		{"unlock from the greeter of the session's seat", gdm, inSession(inactive, greeterOn("seat1")), "seat1"},
		{"unlock from the greeter of another seat", gdm, inSession(inactive, greeterOn("seat0")), ""},
		{"locker in the active session", locker, inSession(active), "seat1"},
		{"locker behind a greeter", locker, inSession(inactive, greeterOn("seat1")), ""},
		{"locker in another user's session", locker, inSession(bobs), ""},
		{"locker outside any session", locker, View{Running: true}, ""},
		{"locker without logind", locker, View{}, ""},
		{"unprivileged caller that claims to be login", Request{UID: alice, Service: "login", TTY: "tty1"}, View{}, ""},
	} {
		if actual := ResolveSeat(c.request, c.view); actual != c.expected {
			t.Errorf("%s: seat is %q, expected %q", c.name, actual, c.expected)
		}
	}
}
