package mask

import "strings"

// parameters matches the credentials of schemes such as Digest.
var parameters = lazy(`^(?:\w+=(?:\\?"[^"\n]*"|[^\s,"'=]+)(?:,\s*\w+=(?:\\?"[^"\n]*"|[^\s,"']+))+|\w+=\\?"[^"\s]+")`)

// schemeLen measures the "Bearer " or the like that starts s.
func schemeLen(s string) int {
	s = window(s)
	n := run(s, word, "")
	if n == 0 || n > 20 || !strings.HasPrefix(s[n:], " ") || secretLike(s[:n]) && !strings.Contains(s[:n], "-SHA") {
		return 0
	}
	return n + run(s[n:], 0, " ")
}

// authorization hides the credentials of any scheme, and leaves the scheme.
func (sc *scanner) authorization(at int) {
	open, _ := quoted(window(sc.s[at:]))
	at += open
	n := schemeLen(sc.s[at:])
	scheme := strings.TrimSpace(sc.s[at : at+n])
	at += n
	if n > 0 && strings.Contains(bare(window(sc.s[at:])), "=") {
		if list := parameters().FindString(sc.s[at:]); list != "" {
			sc.hide(at, at+len(list))
			return
		}
	}
	sc.value(at, func(v string, _ bool) bool {
		if secretLike(v) {
			return true
		}
		// A plain word counts if it is the last thing in the header.
		after := strings.TrimPrefix(sc.s[at:], v)
		last := after == "" || strings.IndexByte("\"'\\\r\n", after[0]) >= 0
		return listed(" bearer basic token ", scheme) && len(v) >= 8 && (last || len(v) >= 16) && !placeholder(v)
	})
}

// cookies hides the values in "a=1; b=2", apart from a cookie's attributes.
func (sc *scanner) cookies(at int, header bool) {
	open, _ := quoted(window(sc.s[at:]))
	for at += open; ; {
		rest := window(sc.s[at:])
		n := run(rest, word, ".")
		if n == 0 || !strings.HasPrefix(rest[n:], "=") {
			sc.value(at, randomValue)
			return
		}
		at += n + 1
		if listed(" path domain expires max-age samesite ", rest[:n]) ||
			!sc.value(at, func(v string, _ bool) bool { return secretLike(v) || header && !placeholder(v) }) {
			at += len(bare(rest[n+1:]))
		}
		at = max(at, sc.done)
		sc.done = at
		at += run(window(sc.s[at:]), 0, `"`)
		if !strings.HasPrefix(sc.s[at:], ";") {
			return
		}
		at = sc.skipSpace(at + 1)
	}
}
