package bus

import "time"

// maxScreenRetryDelay bounds the back-off after failed queries.
const maxScreenRetryDelay = 30 * time.Second

// requestScreenUpdate never blocks, and requests that arrive during a query share the next one.
func (s *server) requestScreenUpdate() {
	select {
	case s.screenUpdates <- struct{}{}:
	default:
	}
}

// trackScreens tells the daemon which seats show a greeter or a lock screen, until the
// connection closes. One failed query changes nothing, since closing a seat wipes
// what is being typed. After two, no seat counts as showing either.
func (s *server) trackScreens() {
	defer s.daemon.SetScreens(nil)
	for failureCount := 0; ; {
		var retry <-chan time.Time
		if screens, err := s.logind.ListScreens(); err == nil {
			failureCount = 0
			s.daemon.SetScreens(screens)
		} else {
			if failureCount++; failureCount == 2 {
				s.log.Warn("lock screens unknown", "reason", err)
				s.daemon.SetScreens(nil)
			}
			retry = time.After(min(time.Duration(failureCount)*time.Second, maxScreenRetryDelay))
		}
		select {
		case <-retry:
		case <-s.screenUpdates:
		case <-s.private.Context().Done():
			return
		}
	}
}
