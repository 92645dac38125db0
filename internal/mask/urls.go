package mask

import "strings"

// A key in a URL looks just like the id of a document, a commit or a request. Only its place tells them apart:
// an id follows the name of what it identifies.

const (
	minURLKey = 20
	// keyParents are the path segments, besides versions and credentials' names, that a key follows.
	keyParents = " api rpc ws hook hooks webhook webhooks push ping trigger "
	// idParameters are the short query parameters that hold an id or a search.
	idParameters = " id q v "
)

var (
	apiVersion    = lazyRegexp(`^v[\d.]+$`)
	userParameter = lazyRegexp(`[?&](?:u|user|username)=`)
)

// hidePathKey hides the path segment after the "/" at s[at], if it is a key.
func (sc *scanner) hidePathKey(at int) {
	from := at + len("/")
	length := countLeading(sc.after(from), wordChar, "")
	if length < minURLKey {
		return
	}
	segment := sc.s[from : from+length]
	isFile := startsWithAny(sc.s[from+length:], ".") && classAt(sc.s, from+length+1)&alnum != 0
	if !isFile && random(segment) && keyFollows(sc.chunkBefore(at), segment) {
		sc.hide(from, from+countLeading(sc.s[from:], wordChar, ""))
	}
}

// keyFollows reports whether segment, which looks random, is a key when it follows the start of a URL or path.
func keyFollows(start, segment string) bool {
	_, address, isURL := strings.Cut(start, "://")
	if !isURL && !strings.HasPrefix(start, "/") {
		return false
	}
	parent := start[strings.LastIndexByte(start, '/')+1:]
	host, path, _ := strings.Cut(address, "/")
	isNode := strings.Contains(host, "rpc.") || strings.Contains(host, "node.")
	switch {
	case isURL && path == "":
		classes, _ := classChanges(segment)
		isPageName := classes&letter != letter || classes&joiner != 0
		return !isPageName || isNode
	case apiVersion().MatchString(parent), listed(keyParents, parent), classify(parent) >= doubtful:
		return true
	case strings.HasPrefix(host, "hook"), strings.HasPrefix(host, "webhook"): // its address is the credential
		return true
	}
	// A node's URL names a network, and then the key.
	return isNode && !strings.Contains(path, "/") && !strings.HasPrefix(segment, "0x")
}

// hideQueryKey hides the value of the parameter after the "?" or "&" at s[at], if the parameter's name is too short
// to say what it is and the value looks like a credential.
func (sc *scanner) hideQueryKey(at int) {
	from := at + len("?")
	to := from + countLeading(sc.s[from:min(from+2, len(sc.s))], lower, "")
	parameter := sc.s[from:to]
	if parameter == "" || !strings.HasPrefix(sc.s[to:], "=") || listed(idParameters, parameter) {
		return
	}
	sc.hideValue(to+len("="), func(v string, _ bool) bool {
		if parameter == "p" && sc.hasUserParameter(at) {
			return !placeholder(v) && (len(v) >= 6 || !consistsOf(v, digit, "")) // a small number is a page
		}
		classes, _ := classChanges(v)
		return len(v) >= minURLKey && classes&letter == letter && consistsOf(v, wordChar, "") && random(v)
	})
}

// hasUserParameter reports whether the query around s[at] names a user.
func (sc *scanner) hasUserParameter(at int) bool {
	after, _, _ := strings.Cut(firstLine(sc.s[at:]), " ")
	return userParameter().MatchString(sc.chunkBefore(at) + after)
}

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
