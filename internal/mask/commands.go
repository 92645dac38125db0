package mask

import "strings"

// A command says how a program takes a secret through a flag whose name does not tell.
type command struct {
	passwordFlag string
	mayPrompt    bool // the flag may also stand alone, and the program then asks
	isCurl       bool
}

// noteCommand remembers the command, if the word s[from:to] is one that takes a secret.
func (sc *scanner) noteCommand(from, to int) {
	word := sc.s[from:to]
	switch {
	case listed(" mysql mysqldump mariadb mongosh ", word):
		sc.command = command{passwordFlag: "-p", mayPrompt: true}
	case strings.EqualFold(word, "sshpass"):
		sc.command = command{passwordFlag: "-p"}
	case strings.EqualFold(word, "login") && strings.HasSuffix(sc.s[:from], " "):
		if listed(" docker podman az oc cf registry ", sc.chunkBefore(from-len(" "))) {
			sc.command = command{passwordFlag: "-p"}
		}
	case listed(" sqlcmd bcp ", word):
		sc.command = command{passwordFlag: "-P"}
	case strings.EqualFold(word, "redis-cli"):
		sc.command = command{passwordFlag: "-a"}
	case strings.EqualFold(word, "curl"):
		sc.command = command{isCurl: true}
	}
}

// hideFlagValue hides the value of the flag s[from:to], if the command takes a secret there.
func (sc *scanner) hideFlagValue(from, to int) bool {
	flag := sc.s[from:to]
	current := sc.command
	at := sc.skipSpace(sc.skipPrefix(to, "="))
	switch {
	case flag == current.passwordFlag:
		sc.command = command{} // a later one is another program's
		return sc.hideValue(at, func(v string, _ bool) bool {
			return secretLike(v) || !current.mayPrompt && v[0] != '-' && !placeholder(v)
		})
	case strings.EqualFold(current.passwordFlag, "-p") && strings.HasPrefix(flag, current.passwordFlag):
		return sc.hideValue(from+len("-p"), anyValue)
	case listed(" -u --user --proxy-user --auth ", flag):
		return sc.hideUserAndPassword(at)
	case !current.isCurl:
		return false
	case flag == "-b":
		sc.hideCookies(at, true)
		return true
	case len(flag) <= 6 && strings.HasSuffix(flag, "u"): // -su user:…
		return sc.hideUserAndPassword(at)
	case strings.HasPrefix(flag, "-u"):
		return sc.hideUserAndPassword(from + len("-u"))
	}
	return false
}

// wordsAfterFlags follow a flag in a sentence about it.
const wordsAfterFlags = linkWords + "flag option argument parameter and or but in on for with has does the a et ou "

// flagValue judges the value of a flag that has a credential's name.
func flagValue(v string, quoted bool) bool {
	if strings.HasPrefix(v, "id=") { // docker build --secret id=…
		return false
	}
	if secretLike(v) {
		return true
	}
	return v[0] != '-' && !placeholder(v) && (quoted || !listed(wordsAfterFlags, v))
}

// hidePiped hides what the echo that ends at s[at] feeds to a login.
func (sc *scanner) hidePiped(at int) {
	const longestLine = 512
	line, _, _ := strings.Cut(sc.s[at:min(at+longestLine, len(sc.s))], "\n")
	arguments, receiver, _ := strings.Cut(line, "|")
	readsSecret := strings.Contains(receiver, "--password-stdin") || strings.Contains(receiver, "--with-token")
	if !readsSecret || strings.Contains(arguments, "&&") || strings.Contains(arguments, "; ") {
		return
	}
	first, _, _ := strings.Cut(strings.TrimLeft(arguments, " \t"), " ")
	if first == "-n" || strings.Contains(first, "%s") {
		at = sc.skipSpace(at) + len(first)
	}
	sc.hideValue(sc.skipSpace(at), func(v string, _ bool) bool { return v[0] != '|' && !placeholder(v) })
}

// hideUserAndPassword hides the password in "user:password", and a key given as the user.
func (sc *scanner) hideUserAndPassword(at int) bool {
	opening, closing := quotation(sc.s[at:])
	userFrom := at + opening
	user, rest, found := strings.Cut(window(sc.s[userFrom:]), ":")
	isUID := user != "" && consistsOf(user, digit, "")
	if !found || isUID || strings.ContainsAny(user, " \t\r\n") || strings.HasPrefix(rest, "//") {
		return false
	}
	if random(user) {
		sc.hide(userFrom, userFrom+len(user))
	}
	from := userFrom + len(user) + len(":")
	if closing == 0 {
		return sc.hideValue(from, anyValue)
	}
	to := at + closing
	if to <= from || placeholder(sc.s[from:to]) {
		return false
	}
	sc.hide(from, to)
	return true
}
