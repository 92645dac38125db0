package mask

import "strings"

// userInfo hides the password of each URL or connection string in the run of
// characters around the "@" at s[at].
func (sc *scanner) userInfo(at int) {
	const stops = " \t\r\n\"`"
	from := sc.urlDone + strings.LastIndexAny(sc.s[sc.urlDone:at], stops) + 1
	sc.urlDone = len(sc.s)
	if n := strings.IndexAny(sc.s[at:], stops); n >= 0 {
		sc.urlDone = at + n
	}
	chunk, mark := sc.s[from:sc.urlDone], "://"
	if strings.Contains(chunk, `:\/\/`) {
		mark = `:\/\/`
	}
	first := true
	for part := range strings.SplitSeq(chunk, mark) {
		sc.authority(from, part, !first)
		from, first = from+len(part)+len(mark), false
	}
}

// authority examines "user:password@host/…". The password may hold "@" or "/" unescaped.
func (sc *scanner) authority(at int, s string, isURL bool) {
	end := strings.IndexByte(s, '@')
	if colon := strings.IndexByte(s, ':'); colon > end && run(s, word, "@.+") == colon && strings.Contains(s[colon:], "@") {
		end = colon + strings.IndexByte(s[colon:], '@') // the user is an e-mail address
	}
	if end < 0 {
		return
	}
	host, _, _ := strings.Cut(s[end:], "/")
	host, _, _ = strings.Cut(host, "?")
	if strings.ToLower(host) != host && !strings.ContainsAny(host, ".:") {
		host = s[end:] // no host name: the password goes on
	}
	end += strings.LastIndexByte(host, '@')
	user, pass, _ := strings.Cut(s[:end], ":")
	port := run(pass, digit, "")
	switch {
	case isURL && (strings.ContainsAny(user, "/?#[") || port > 0 && port < min(6, len(pass)) && strings.IndexByte("/?", pass[port]) >= 0 && !random(pass)):
		return // the "@" is in the path or the query
	case !isURL && !strings.HasPrefix(s[end:], "@tcp(") && !strings.HasPrefix(s[end:], "@unix(") &&
		(!secretLike(window(pass)) || hasSuffixFold(user, "mailto") || strings.HasPrefix(s[end:], "@sha256") || !strings.ContainsAny(s[end:], ":/")):
		return
	}
	if isURL && random(user) {
		sc.hide(at, at+len(user))
	}
	if !placeholder(pass) {
		sc.hide(at+end-len(pass), at+end)
	}
}
