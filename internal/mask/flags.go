package mask

import "strings"

// commandFlag handles flags whose names do not say that they take a secret.
func (sc *scanner) commandFlag(from, to int) bool {
	w := sc.s[from:to]
	at := sc.skipSpace(to + btoi(strings.HasPrefix(sc.s[to:], "=")))
	switch {
	case sc.flag == "-b" && w == "-b":
		sc.cookies(at, true)
		return true
	case w == sc.flag:
		sc.flag = "" // a later one is another program's
		return sc.value(at, func(v string, _ bool) bool { return secretLike(v) || !sc.prompts && v[0] != '-' && !placeholder(v) })
	case strings.EqualFold(sc.flag, "-p") && strings.HasPrefix(w, sc.flag):
		return sc.value(from+2, anyValue)
	case listed(" -u --user --proxy-user --auth ", w), sc.flag == "-b" && len(w) <= 6 && w[len(w)-1] == 'u':
		return sc.userAndPassword(at)
	case sc.flag == "-b" && strings.HasPrefix(w, "-u"):
		return sc.userAndPassword(from + 2)
	}
	return false
}

// piped hides what the echo that ends at s[at] feeds to a login.
func (sc *scanner) piped(at int) {
	line, _, _ := strings.Cut(sc.s[at:min(at+512, len(sc.s))], "\n")
	args, command, _ := strings.Cut(line, "|")
	if !strings.Contains(command, "--password-stdin") && !strings.Contains(command, "--with-token") || strings.Contains(args, "&&") || strings.Contains(args, "; ") {
		return
	}
	if first, _, _ := strings.Cut(strings.TrimLeft(args, " \t"), " "); first == "-n" || strings.Contains(first, "%s") {
		at = sc.skipSpace(at) + len(first)
	}
	sc.value(sc.skipSpace(at), func(v string, _ bool) bool { return v[0] != '|' && !placeholder(v) })
}

// userAndPassword hides the password in "user:password", and a key given as the user.
func (sc *scanner) userAndPassword(at int) bool {
	open, end := quoted(sc.s[at:])
	user, rest, ok := strings.Cut(window(sc.s[at+open:]), ":")
	if !ok || strings.ContainsAny(user, " \t\r\n") || strings.HasPrefix(rest, "//") || user != "" && run(user, digit, "") == len(user) {
		return false // not credentials, or a uid:gid
	}
	if random(user) {
		sc.hide(at+open, at+open+len(user))
	}
	from := at + open + len(user) + 1
	if at+end > from && !placeholder(sc.s[from:at+end]) {
		sc.hide(from, at+end)
		return true
	}
	return end == 0 && sc.value(from, anyValue)
}
