package web

import "strconv"

// revision returns a text that differs once there is something new to show, or "" if that cannot be told.
// Open pages ask for it each second: a stream for each would use up the browser's six connections to a host.
func (s *Server) revision() string {
	seq, err := s.Engine.Revision()
	if err != nil {
		return ""
	}
	return strconv.FormatInt(seq, 10)
}
