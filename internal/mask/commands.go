package mask

import "strings"

// A command says how a program takes a secret through a flag whose name does not tell.
type command struct {
	flag      string
	mayPrompt bool // the flag may also stand alone, and the program then asks
}

// curl's flag takes cookies, and it has more ways than others to spell -u.
var curl = command{flag: "-b"}

var loginTool = lazyRegexp(`(?i)\b(?:docker|podman|az|oc|cf|registry) $`)

// noteCommand remembers the command, if the word at s[at:], given in lower case, is one that takes a secret.
func (sc *scanner) noteCommand(word []byte, at int) {
	switch string(word) {
	case "mysql", "mysqldump", "mysqladmin", "mariadb", "mongosh":
		sc.command = command{flag: "-p", mayPrompt: true}
	case "sshpass":
		sc.command = command{flag: "-p"}
	case "login":
		if loginTool().MatchString(sc.before(at)) {
			sc.command = command{flag: "-p"}
		}
	case "sqlcmd", "bcp":
		sc.command = command{flag: "-P"}
	case "redis-cli":
		sc.command = command{flag: "-a"}
	case "curl":
		sc.command = curl
	}
}

// toolAndFlag matches other tools, up to the flag that takes their password. They are not remembered as commands,
// because their names also turn up among the arguments of one: curl -o a.zip.
//
//nolint:misspell // Mosquitto is the name of a program.
var toolAndFlag = lazyRegexp(`\b(?:(?:7z|rar|unrar|mongodump|mongorestore|cqlsh) [^|;&\n]*-p` +
	`|(?:zip(?: -\w+)* |(?:unzip|ipmitool|mosquitto_\w+) [^|;&\n]*)-P` +
	`|ldap\w+ [^|;&\n]*-w|ssh-keygen [^|;&\n]*-N|openssl enc [^|;&\n]*-k)$`)

// hideFlagValue hides the value of the flag s[from:to], if the command takes a secret there.
func (sc *scanner) hideFlagValue(from, to int) bool {
	flag := sc.s[from:to]
	current := sc.command
	short := flag[:min(len(flag), len("-p"))]
	if listed(" -p -w -n -k ", short) && toolAndFlag().MatchString(sc.before(from)+short) {
		current = command{flag: short}
	}
	at := sc.skipSpace(sc.skipPrefix(to, "="))
	switch {
	case current == curl && flag == curl.flag:
		sc.hideCookies(at, true)
		return true
	case flag == current.flag:
		sc.command = command{} // a later one is another program's
		return sc.hideValue(at, func(v string, _ bool) bool {
			return secretLike(v) || !current.mayPrompt && v[0] != '-' && !placeholder(v)
		})
	case short == current.flag && strings.EqualFold(short, "-p"):
		return sc.hideValue(from+len("-p"), anyValue)
	case listed(" -u --user --proxy-user --auth ", flag), current == curl && len(flag) <= 6 && endsWithAny(flag, "u"):
		return sc.hideUserAndPassword(at)
	case current == curl && short == "-u":
		return sc.hideUserAndPassword(from + len("-u"))
	case strings.EqualFold(flag, "-p"): // in an unknown command, it is as likely a port, a path or a profile
		return sc.hideValue(at, func(v string, _ bool) bool {
			return secretLike(v) && scrambled(v) && unlikeWord().MatchString(v) && !strings.ContainsAny(v, `/\.:=`)
		})
	}
	return false
}

// wordsAfterFlags follow a flag in a sentence about it.
const wordsAfterFlags = linkWords + "flag option argument parameter and or but in on for with has does the a et ou " +
	"variable instead rather because when if that which from "

var (
	// setter matches a command that takes a variable's name, a space and the value.
	setter = lazyRegexp(`\b(?:(?i:setx|setenv)(?: /\w)?|ENV|set -\w+|config(?:ure)? set) $`)
	// sentenceStart matches words after a capital, or in a script that has none. A command line starts otherwise.
	sentenceStart = lazyRegexp(`(?:^|\n|\. )[\p{Lu}\p{Lo}][\pL\pM ,']* $`)
	// sentenceRest matches a short word that others follow.
	sentenceRest = lazyRegexp(`^ (?:\p{Ll}{1,7}(?:es|ed|ly)?|[\p{Lo}\pM]+),? \pL`)
)

// hideArgument hides the word after n, which is a flag or a variable that a command sets.
// A person may choose a short word as a password, but in a sentence such a word is no key.
func (sc *scanner) hideArgument(n name) {
	sc.hideValue(sc.skipSpace(n.to), func(v string, quoted bool) bool {
		switch {
		case strings.HasPrefix(v, "id="): // docker build --secret id=…
			return false
		case secretLike(v):
			return true
		case v[0] == '-', placeholder(v):
			return false
		}
		inSentence := sentenceRest().MatchString(sc.after(n.to)) && sentenceStart().MatchString(sc.before(n.from))
		isProse := listed(wordsAfterFlags, v) || inSentence && n.kind == token
		return quoted || !isProse
	})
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
	user, rest, found := strings.Cut(sc.after(userFrom), ":")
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
