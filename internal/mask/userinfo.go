package mask

import "strings"

// hideUserInfo hides the password of each URL or connection string in the run of
// characters around the "@" at s[at].
func (sc *scanner) hideUserInfo(at int) {
	const stops = " \t\r\n\"`"
	from := sc.userInfoDone + strings.LastIndexAny(sc.s[sc.userInfoDone:at], stops) + 1
	sc.userInfoDone = len(sc.s)
	if n := strings.IndexAny(sc.s[at:], stops); n >= 0 {
		sc.userInfoDone = at + n
	}
	chunk := sc.s[from:sc.userInfoDone]
	schemeEnd := "://"
	if strings.Contains(chunk, `:\/\/`) {
		schemeEnd = `:\/\/`
	}
	isURL := false
	for part := range strings.SplitSeq(chunk, schemeEnd) {
		sc.hideInAuthority(from, part, isURL)
		from += len(part) + len(schemeEnd)
		isURL = true
	}
}

// hideInAuthority examines "user:password@host/…", which is the text at s[at:].
func (sc *scanner) hideInAuthority(at int, authority string, isURL bool) {
	end := userInfoLen(authority)
	if end < 0 {
		return
	}
	user, pass, _ := strings.Cut(authority[:end], ":")
	if isURL && reachesPath(user, pass) || !isURL && !isConnectionString(user, pass, authority[end:]) {
		return
	}
	if isURL && random(user) {
		sc.hide(at, at+len(user))
	}
	if !placeholder(pass) {
		sc.hide(at+end-len(pass), at+end)
	}
}

// userInfoLen returns the offset of the "@" before the host, or -1. The password may hold "@" or "/" unescaped.
func userInfoLen(s string) int {
	end := strings.IndexByte(s, '@')
	if end < 0 {
		return -1
	}
	user, rest, _ := strings.Cut(s, ":")
	userIsEmail := len(user) > end && consistsOf(user, wordChar, "@.+")
	if userIsEmail && strings.Contains(rest, "@") {
		end = len(user) + len(":") + strings.IndexByte(rest, '@')
	}
	host, _, _ := strings.Cut(s[end:], "/")
	host, _, _ = strings.Cut(host, "?")
	if strings.ToLower(host) != host && !strings.ContainsAny(host, ".:") {
		host = s[end:] // that was no host name: the password goes on
	}
	return end + strings.LastIndexByte(host, '@')
}

// reachesPath reports whether user and pass are really a host and a port, because the "@" is in the path or query.
func reachesPath(user, pass string) bool {
	portLen := countLeading(pass, digit, "")
	startsWithPort := portLen > 0 && portLen <= 5 && startsWithAny(pass[portLen:], "/?")
	return strings.ContainsAny(user, "/?#[") || startsWithPort && !random(pass)
}

// isConnectionString tells "user:pass" and "@host…" without a scheme from an e-mail address or an image's digest.
func isConnectionString(user, pass, host string) bool {
	if strings.HasPrefix(host, "@tcp(") || strings.HasPrefix(host, "@unix(") {
		return true
	}
	if hasSuffixFold(user, "mailto") || strings.HasPrefix(host, "@sha256") {
		return false
	}
	return secretLike(window(pass)) && strings.ContainsAny(host, ":/")
}
