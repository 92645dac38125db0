package mask

import "strings"

// schemeParameters matches the credentials of schemes such as Digest.
var schemeParameters = lazyRegexp(
	`^(?:\w+=(?:\\?"[^"\n]*"|[^\s,"'=]+)(?:,\s*\w+=(?:\\?"[^"\n]*"|[^\s,"']+))+|\w+=\\?"[^"\s]+")`)

// schemeLen measures the "Bearer " or the like that starts s.
func schemeLen(s string) int {
	s = window(s)
	n := countLeading(s, wordChar, "")
	if n == 0 || n > 20 || !strings.HasPrefix(s[n:], " ") {
		return 0
	}
	if secretLike(s[:n]) && !strings.Contains(s[:n], "-SHA") {
		return 0
	}
	return n + countLeading(s[n:], 0, " ")
}

const challengeParameters = " realm scope error error_description resource_metadata authorization_uri "

// bearerValue judges what follows the word "Bearer". In a server's challenge, that is a parameter such as realm="…".
func bearerValue(v string, _ bool) bool {
	parameter, _, found := strings.Cut(v, "=")
	isChallenge := found && listed(challengeParameters, parameter)
	return !isChallenge && secretLike(v)
}

// hideAuthorization hides the credentials of any scheme, and leaves the scheme.
func (sc *scanner) hideAuthorization(at int) {
	opening, _ := quotation(sc.after(at))
	at += opening
	n := schemeLen(sc.s[at:])
	scheme := strings.TrimSpace(sc.s[at : at+n])
	at += n
	if n > 0 && strings.Contains(bareValue(sc.after(at)), "=") {
		parameters := schemeParameters().FindString(sc.s[at:])
		if parameters != "" {
			sc.hide(at, at+len(parameters))
			return
		}
	}
	sc.hideValue(at, func(v string, _ bool) bool {
		if secretLike(v) {
			return true
		}
		// A plain word counts if it is long, or the last thing in the header.
		after := strings.TrimPrefix(sc.s[at:], v)
		isLast := after == "" || startsWithAny(after, "\"'\\\r\n")
		return listed(" bearer basic token ", scheme) && (len(v) >= 16 || len(v) >= 8 && isLast) && !placeholder(v)
	})
}

// hideCookies hides the values in "a=1; b=2", apart from a cookie's attributes.
// Outside a header, it hides only those that look like secrets.
func (sc *scanner) hideCookies(at int, inHeader bool) {
	opening, _ := quotation(sc.after(at))
	at += opening
	for {
		rest := sc.after(at)
		n := countLeading(rest, wordChar, ".")
		if n == 0 || !strings.HasPrefix(rest[n:], "=") {
			sc.hideValue(at, randomValue)
			return
		}
		at += n + len("=")
		isAttribute := listed(" path domain expires max-age samesite ", rest[:n])
		found := sc.hideValue(at, func(v string, _ bool) bool {
			return !isAttribute && (secretLike(v) || inHeader && !placeholder(v))
		})
		if !found {
			sc.done = max(sc.done, at+len(bareValue(sc.after(at))))
		}
		at = sc.skip(sc.done, `"`)
		if !strings.HasPrefix(sc.s[at:], ";") {
			return
		}
		at = sc.skipSpace(at + len(";"))
	}
}
