package mask

import (
	"strings"
	"unicode"
)

// typeName knows types by name, or it would take the secret in `password: … user="bob"` for one.
const typeName = `(?:[\w.]+[\[<]|&(?:'\w+ )?|None ?\| ?)*(?:(?:secret|secure|ns)?str(?:ing)?|bytes|text|any|final)[\[\]>?!]*(?: ?[|,] ?(?:none|null|undefined)\]?)*`

var (
	// assignment is what joins a name to its value in code, data and configuration.
	assignment = lazy(`(?i)^(?:\\*["']|&quot;|%22|\*\*|` + "`" + `)?\]?(?:` +
		`,?\s+-?\s*\\*"?value\\*"?\s*[:=]\s*|,\\*"value\\*":\s*` + // name: DB_PASSWORD, value: …
		`|:[ \t]*[|>][+-]?\r?\n\s*` + // a YAML block
		`|(?:\[\d*\]| string|\?? ?: *` + typeName + `) *= *(?:\[\s*\\*["'])?` + // api_key: str = …
		`|[ \t\x{a0}\x{202f}]*(?:=>|:=|=|:\*\* |:|：|%3D|%3A)[ \t\x{a0}]*(?:\[\s*(\\*["']))?|>)`)
)

// introducer hides the secret, if any, that the word s[from:to] announces.
func (sc *scanner) introducer(from, to int) bool {
	w, before := sc.s[from:to], sc.done
	k := classify(w)
	switch {
	case w[0] == '-' && sc.commandFlag(from, to):
	case k != notCredential:
		sc.named(k, from, to)
	case len(w) >= 2 && len(w) <= 9:
		sc.phrase(from, to)
	}
	return sc.done > before
}

// phrase handles the words that are not names by themselves.
func (sc *scanner) phrase(from, to int) {
	is := func(w string) bool {
		return to-from == len(w) && sc.s[from]|0x20 == w[0] && strings.EqualFold(sc.s[from:to], w)
	}
	switch {
	case is("passe") && hasSuffixFold(sc.s[:from], "de "):
		sc.named(password, from, to)
	case is("api") && (hasSuffixFold(sc.s[:from], "clé ") || hasSuffixFold(sc.s[:from], "clé d'") || hasSuffixFold(sc.s[:from], "cle ")):
		sc.named(token, from, to)
	case is("basic"):
		sc.value(sc.skipSpace(to), randomValue)
	case is("private"):
		sc.privateKey(from)
	case is("mysql"), is("mysqldump"), is("mariadb"), is("mongosh"):
		sc.flag, sc.prompts = "-p", true
	case is("by") && hasSuffixFold(sc.s[:from], "identified "):
		sc.value(sc.skipSpace(to), quotedValue)
	case is("login") && listed(" docker podman az oc cf registry ", lastWord(sc.s[max(0, from-12):from])):
		sc.flag = "-p"
	case is("sqlcmd"), is("bcp"):
		sc.flag = "-P"
	case is("echo"), is("printf"):
		sc.piped(to)
	case is("redis-cli"):
		sc.flag = "-a"
	case is("curl"):
		sc.flag = "-b"
	}
}

func lastWord(s string) string {
	s = strings.TrimSpace(s)
	return s[strings.LastIndexAny(s, " \n\"'`")+1:]
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

func (sc *scanner) skipSpace(at int) int { return at + run(window(sc.s[at:]), 0, " \t") }

// named hides the value of the credential whose name is s[from:to].
func (sc *scanner) named(k kind, from, to int) {
	name := sc.s[from:to]
	if k == queryOnly && (from == 0 || strings.IndexByte("?&;#", sc.s[from-1]) < 0) {
		return
	}
	if k == doubtful && strings.EqualFold(name, "key") {
		if k = qualifiedKey(sc.s[:from]); k == notCredential {
			return
		}
	}
	if strings.EqualFold(name, "sshpass") {
		sc.flag = "-p"
	}
	sep := separator(sc.s[to:])
	at := to + len(sep)
	switch {
	case strings.EqualFold(name, "bearer"):
		at += run(window(sc.s[at:]), 0, " \t\r\n")
		sc.value(at+len("%20")*btoi(strings.HasPrefix(sc.s[at:], "%20")), secretValue)
	case k == cookie:
		sc.cookies(sc.skipSpace(at), sep != "" || name[0] == '-')
	case k == authorization && sep != "":
		sc.authorization(at)
	case sep == "" && name[0] == '-' && k >= token:
		sc.value(sc.skipSpace(at), func(v string, quoted bool) bool {
			return secretLike(v) || v[0] != '-' && !placeholder(v) && (quoted || !listed(links+flagTalk, v))
		})
	case sep == "" && (strings.HasPrefix(sc.s[to:], `",`) || strings.HasPrefix(sc.s[to:], "',")): // set("X-Api-Key", "…")
		sc.value(sc.skipSpace(to+2), func(v string, quoted bool) bool { return quoted && (random(v) || k == password && secretLike(v)) })
	case strings.HasPrefix(sc.s[at:], "(") && (name == "auth" && sep != "" || hasSuffixFold(name, "basicauth") || hasSuffixFold(name, "basic_auth")):
		if user, _, ok := strings.Cut(window(sc.s[at:]), ","); ok && strings.Count(user, "(") > strings.Count(user, ")") { // auth=("user", "…")
			sc.value(sc.skipSpace(at+len(user)+1), quotedValue)
		}
	case sep == "":
		sc.sentence(k, to)
	case k <= doubtful:
		sc.value(at, func(v string, _ bool) bool {
			return random(v) || strings.Contains(name, "_KEY") && uuid().MatchString(v)
		})
	case sep == ">" && !strings.HasSuffix(sc.s[:from], "<") && !strings.HasSuffix(sc.s[:from], ":"):
	default:
		sc.assigned(k, from, to, at)
	}
	if strings.HasSuffix(strings.TrimSpace(sep), "[") && sc.done > at {
		sc.laterItems()
	}
}

// laterItems hides the rest of a list whose first item has just been hidden.
func (sc *scanner) laterItems() {
	for {
		rest := window(sc.s[sc.done:])
		n := run(rest, 0, `\"'`)
		if !strings.HasPrefix(rest[n:], ",") || !sc.value(sc.done+n+run(rest[n:], 0, ", \t\r\n"), quotedValue) {
			return
		}
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// qualifiedKey classifies the word "key" by the word before it: "API key", "primary key".
func qualifiedKey(before string) kind {
	before = before[max(0, len(before)-16):]
	var buf [20]byte
	return classify(string(append(append(buf[:0], before...), "key"...)))
}

// separator returns the assignment mark that starts s, or "".
func separator(s string) string {
	s = window(s)
	rest := strings.TrimLeft(s, " ")
	if rest == "" || class[rest[0]]&alnum != 0 && !strings.HasPrefix(rest, "value") && !strings.HasPrefix(rest, "string") {
		return ""
	}
	n := len(assignment().FindString(s))
	return strings.TrimRight(s[:n], `\"'`) // the quote that opens a list's first item is the value's
}

// assigned hides the value at s[at:] of a sure name. A plain word after a colon
// may be the rest of a sentence, so the layout has to say that it is data.
func (sc *scanner) assigned(k kind, from, to, at int) {
	name, sep, rest := sc.s[from:to], sc.s[to:at], window(sc.s[at:])
	if lead := run(rest, 0, "\r\n \t"); lead > 0 {
		indented := rest[lead-1] != '\n'
		sc.value(at+lead, func(v string, _ bool) bool {
			return indented && secretLike(v) || random(v) && !strings.Contains(strings.TrimRight(v, "="), "=")
		})
		return
	}
	if n := schemeLen(rest); n > 0 && listed(" bearer basic ", rest[:n-1]) {
		sc.authorization(at)
		return
	}
	before := sc.s[max(0, from-40):from]
	indent := strings.TrimRight(before, " \t")
	startsLine := indent == "" || strings.HasSuffix(indent, "\n")
	line, _, _ := strings.Cut(rest, "\n")
	line = strings.TrimSpace(line)
	if sep == ">" {
		if v, _, closed := strings.Cut(line, "</"); closed && !strings.Contains(v, "<") && !placeholder(v) {
			sc.hide(at, at+len(v))
		}
		return
	}
	if k == password && startsLine && indent != before && strings.Contains(line, " ") && strings.Trim(line, " abcdefghijklmnopqrstuvwxyz") == "" && !placeholder(line) {
		sc.hide(at, at+len(line)) // a passphrase in YAML
		return
	}
	identifier := strings.ContainsAny(name, "_-") || strings.ToLower(name[1:]) != name[1:]
	sc.value(at, func(v string, quoted bool) bool {
		switch {
		case placeholder(v), sc.explains(from, to, sep, v, line):
			return false
		case quoted, v[0] != '=' && (sep == "=" || sep == "]=" || sep == "%3D"), secretLike(v):
			return true
		case k == password && len(v) >= 8 && strings.ToLower(v[1:]) != v[1:] && strings.ToUpper(v) != v:
			return true
		case len(v) < 4 || strings.ContainsAny(v[:1], "{[=:") || jargon().MatchString(v):
			return false
		}
		after := strings.TrimPrefix(line, v)
		alone := after == "" || strings.IndexByte(`"',}\`, after[0]) >= 0 || strings.HasPrefix(after, " #")
		return alone && (k == password && name != "passe" || startsLine || identifier)
	})
}

const (
	// links join a credential's name to its value in a sentence.
	links    = " is was to be been now still set as reads equals est était sera à c'est : = - "
	flagTalk = "flag option argument parameter and or but in on for with has does the a et ou "
)

// sentence hides the value in "the password for staging is hunter2x9".
// The further the value is from the name, the more it has to look like a secret.
func (sc *scanner) sentence(k kind, at int) {
	linked, colon := false, false
	for i := range 6 {
		next := at + len(window(sc.s[at:])) - len(strings.TrimLeftFunc(window(sc.s[at:]), isGap))
		if next == at || next == len(sc.s) {
			return
		}
		w := bare(window(sc.s[next:]))
		if sc.value(next, func(v string, quoted bool) bool {
			switch {
			case (colon || i == 0) && secretLike(v) && errorCode().MatchString(v):
				return false
			case k == password && linked && quoted && i < 3:
				return !placeholder(v)
			case k == password && (linked || i == 0):
				return secretLike(v)
			case k >= token && linked:
				return secretLike(v) && (i < 2 && len(v) >= 8 || random(v))
			}
			return (linked || i == 0) && random(v)
		}) {
			return
		}
		at = next + len(w)
		at += btoi(strings.HasPrefix(sc.s[at:], ")")) // password (prod): …
		colon = strings.HasPrefix(sc.s[at:], ":")
		linked = colon || listed(links, w) || i == 0 && w == "|" // a table's next cell
		at += btoi(colon)
	}
}

func isGap(r rune) bool { return r == '(' || r != '\n' && unicode.IsSpace(r) }
