package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// typeName knows types by name, or it would take the secret in `password: … user="bob"` for one.
const typeName = `(?:[\w.]+[\[<]|&(?:'\w+ )?|None ?\| ?)*(?:(?:secret|secure|ns)?str(?:ing)?|bytes|text|any|final)` +
	`[\[\]>?!]*(?: ?[|,] ?(?:none|null|undefined)\]?)*`

// separatorPattern matches what joins a name to its value in code, data and configuration.
var separatorPattern = lazyRegexp(`(?i)^(?:\\*["']|&quot;|\*\*|` + "`" + `)?\]?(?:` +
	`,?\s+-?\s*\\*"?value\\*"?\s*[:=]\s*|,\\*"value\\*":\s*` + // name: DB_PASSWORD, value: …
	`|:[ \t]*[|>][+-]?\r?\n\s*` + // a YAML block
	`|(?:\[\d*\]| string|\?? ?: *` + typeName + `) *= *(?:\[\s*\\*["'])?` + // api_key: str = …
	`|[ \t\x{a0}\x{202f}]*(?:=>|:=|=|:\*\* |:|：)[ \t\x{a0}]*(?:\[\s*(\\*["']))?` +
	`|>)`) // an XML element

// separator returns the assignment mark that starts s, or "".
func separator(s string) string {
	next := strings.TrimLeft(s, " ")
	if classAt(next, 0)&alnum != 0 && !strings.HasPrefix(next, "value") && !strings.HasPrefix(next, "string") {
		return ""
	}
	if next == "" {
		return ""
	}
	// The quote that opens a list's first item belongs to the value.
	return strings.TrimRight(separatorPattern().FindString(s), `\"'`)
}

// An assignment is a credential's name, then sep, then a value that starts at s[at].
type assignment struct {
	name name
	sep  string
	at   int
}

// isTight reports whether a is written as in a query or an environment, with no spaces.
func (a assignment) isTight() bool { return a.sep == "=" || a.sep == "]=" }

func (sc *scanner) hideAssigned(a assignment) {
	rest := window(sc.s[a.at:])
	line := strings.TrimSpace(firstLine(rest))
	switch {
	case a.name.kind <= doubtful:
		sc.hideValue(a.at, func(v string, _ bool) bool {
			return random(v) || strings.Contains(a.name.text, "_KEY") && (keyLike(v) || uuid().MatchString(v))
		})
	case a.sep == ">":
		sc.hideElementText(a, line)
	case startsWithAny(rest, " \t\r\n"):
		sc.hideOnNextLine(a.at)
	case listed(" bearer basic ", strings.TrimSpace(rest[:schemeLen(rest)])):
		sc.hideAuthorization(a.at)
	case sc.isCode(a, line):
		sc.recordLiterals(a.name.kind, a.at, line)
	case sc.isPassphrase(a, line):
		sc.hide(a.at, a.at+len(line))
	default:
		sc.hideValue(a.at, func(v string, quoted bool) bool { return sc.isAssignedSecret(a, line, v, quoted) })
	}
	if strings.HasSuffix(strings.TrimSpace(a.sep), "[") && sc.done > a.at {
		sc.hideLaterItems()
	}
}

// hideElementText hides the text of <password>…</password>.
func (sc *scanner) hideElementText(a assignment, line string) {
	if !endsWithAny(sc.s[:a.name.from], "<:") {
		return
	}
	if startsWithAny(sc.s[a.at:], " \t\r\n") {
		sc.hideOnNextLine(a.at)
		return
	}
	text, _, closed := strings.Cut(line, "</")
	if closed && !strings.Contains(text, "<") && !placeholder(text) {
		sc.hide(a.at, a.at+len(text))
	}
}

// hideOnNextLine hides a value that follows the white space at s[at:].
// Unless that is indented, it may be the next setting.
func (sc *scanner) hideOnNextLine(at int) {
	at = sc.skip(at, " \t\r\n")
	indented := sc.s[at-1] != '\n'
	sc.hideValue(at, func(v string, _ bool) bool {
		return indented && secretLike(v) || random(v) && !strings.Contains(strings.TrimRight(v, "="), "=")
	})
}

// hideLaterItems hides the rest of a list whose first item has just been hidden.
func (sc *scanner) hideLaterItems() {
	for {
		at := sc.skip(sc.done, `\"'`)
		if !strings.HasPrefix(sc.s[at:], ",") {
			return
		}
		if !sc.hideValue(sc.skip(at, ", \t\r\n"), quotedValue) {
			return
		}
	}
}

// startsLine reports whether only indentation comes before n on its line.
func (sc *scanner) startsLine(n name) bool {
	before := strings.TrimRight(sc.before(n.from), " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// isPassphrase reports whether line is several plain words given as a password in indented YAML.
func (sc *scanner) isPassphrase(a assignment, line string) bool {
	indented := endsWithAny(sc.s[:a.name.from], " \t") && sc.startsLine(a.name)
	severalWords := strings.Contains(line, " ") && consistsOf(line, lower, " ")
	return a.name.kind == password && indented && severalWords && !placeholder(line)
}

// isAssignedSecret judges the value v, with which line starts.
// A plain word after a colon may be the rest of a sentence, so the layout has to say that it is data.
func (sc *scanner) isAssignedSecret(a assignment, line, v string, quoted bool) bool {
	isPassword := a.name.kind == password
	switch {
	case placeholder(v), sc.isDiagnosis(a, line, v):
		return false
	case quoted, a.isTight() && v[0] != '=':
		return true
	case v[0] == '=': // a comparison
		return false
	case secretLike(v), isPassword && len(v) >= 8 && hasInnerCapital(v):
		return true
	case len(v) < 4, startsWithAny(v, "{[:"), jargon().MatchString(v):
		return false
	}
	after := strings.TrimPrefix(line, v)
	alone := after == "" || startsWithAny(after, `"',}\`) || strings.HasPrefix(after, " #")
	isIdentifier := strings.ContainsAny(a.name.text, "_-") || strings.ToLower(a.name.text[1:]) != a.name.text[1:]
	return alone && (isPassword && a.name.text != "passe" || isIdentifier || sc.startsLine(a.name))
}

// hasInnerCapital reports whether v is in mixed case beyond its first letter.
func hasInnerCapital(v string) bool {
	return strings.ToLower(v[1:]) != v[1:] && strings.ToUpper(v) != v
}

// A name is a credential's name, found at s[from:to].
type name struct {
	kind     kind
	text     string
	from, to int
}

// hideNamed hides the value of a credential. What follows its name says where to look.
func (sc *scanner) hideNamed(n name) {
	rest := window(sc.s[n.to:])
	if strings.HasPrefix(rest, "::") || sc.inResourceName(n) {
		return
	}
	sep := separator(rest)
	at := n.to + len(sep)
	isFlag := n.text[0] == '-'
	switch {
	case strings.EqualFold(n.text, "bearer"):
		sc.hideValue(sc.skip(at, " \t\r\n"), bearerValue)
	case n.kind == cookie:
		sc.hideCookies(sc.skipSpace(at), sep != "" || isFlag)
	case n.kind == authorization && sep != "":
		sc.hideAuthorization(at)
	case strings.HasPrefix(sc.s[at:], "(") && takesUserAndPassword(n.text, sep):
		sc.hideSecondArgument(at)
	case sep != "":
		sc.hideAssigned(assignment{name: n, sep: sep, at: at})
	case isFlag && n.kind >= token:
		sc.hideValue(sc.skipSpace(at), flagValue)
	case strings.HasPrefix(rest, `",`) || strings.HasPrefix(rest, "',"): // set("X-Api-Key", "…")
		sc.hideValue(sc.skipSpace(at+len(`",`)), func(v string, quoted bool) bool {
			return quoted && (random(v) || n.kind == password && secretLike(v))
		})
	case strings.HasPrefix(rest, "(") && !isAside(rest): // a call, or a stack frame
		arguments, _, _ := strings.Cut(firstLine(rest), ")")
		sc.recordLiterals(n.kind, at, arguments)
	case n.text == "PASSWORD" && strings.HasPrefix(rest, " '"): // SQL
		sc.hideValue(at+len(" "), quotedValue)
	default:
		sc.hideInSentence(n.kind, at)
	}
}

// inResourceName reports whether n is a part of an ARN or a URN, which names a secret and does not hold it.
func (sc *scanner) inResourceName(n name) bool {
	if !endsWithAny(sc.s[:n.from], ":/") || !startsWithAny(sc.s[n.to:], ":") {
		return false
	}
	chunk := sc.chunkBefore(n.from)
	return strings.Contains(chunk, "arn:") || strings.Contains(chunk, "urn:")
}

// isAside reports whether s starts like the rest of "password(prod): …".
func isAside(s string) bool {
	end := len("(") + countLeading(s[len("("):], letter, " ")
	return strings.HasPrefix(s[end:], "):")
}

// takesUserAndPassword recognises auth=("user", "…") and SetBasicAuth("user", "…").
func takesUserAndPassword(name, sep string) bool {
	return name == "auth" && sep != "" || hasSuffixFold(name, "basicauth") || hasSuffixFold(name, "basic_auth")
}

// hideSecondArgument hides the second argument, if it is a string, in the brackets that open at s[at].
func (sc *scanner) hideSecondArgument(at int) {
	first, _, found := strings.Cut(window(sc.s[at:]), ",")
	if found && strings.Count(first, "(") > strings.Count(first, ")") {
		sc.hideValue(sc.skipSpace(at+len(first)+len(",")), quotedValue)
	}
}

// A judge reports whether a value is a secret. It is given the value's window, which is never empty.
type judge func(v string, quoted bool) bool

func anyValue(v string, _ bool) bool         { return !placeholder(v) }
func randomValue(v string, _ bool) bool      { return random(v) }
func quotedValue(v string, quoted bool) bool { return quoted && !placeholder(v) }

// hideValue hides the quoted or bare value at s[at:] if it is a secret.
func (sc *scanner) hideValue(at int, isSecret judge) bool {
	rest := sc.s[at:]
	from, to := quotation(rest)
	if to == 0 {
		start := bareValue(window(rest[from:]))
		if start == "" || !isSecret(start, false) {
			return false
		}
		sc.hide(at+from, at+from+len(bareValue(rest[from:])))
		return true
	}
	v := strings.TrimSpace(rest[from:to])
	// A plain quote before a space closes something else: -H 'Token: ' -d 'x'.
	closesOther := rest[from] == ' ' && rest[0] < utf8.RuneSelf
	if v == "" || closesOther || !isSecret(window(v), true) {
		return false
	}
	at += from + strings.Index(rest[from:], v)
	sc.hide(at, at+len(v))
	return true
}

// quotePairs are opening and closing quotes.
var quotePairs = [...][2]string{
	{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"«", "»"}, {"&quot;", "&quot;"},
}

// quotation returns the bounds of the contents of the quotation that starts s.
// The quotes may be escaped, as in JSON within JSON. If there is no
// quotation, from is 0; if it is not closed on its line, to is 0.
func quotation(s string) (from, to int) {
	escapes := countLeading(s[:min(len(s), 8)], 0, `\`)
	for _, pair := range quotePairs {
		if !strings.HasPrefix(s[escapes:], pair[0]) {
			continue
		}
		from = escapes + len(pair[0])
		length := quotedLen(s[from:], pair[0], pair[1], escapes)
		if length < 0 {
			return from, 0
		}
		return from, from + length
	}
	return 0, 0
}

// quotedLen measures s up to the closing quote that is escaped as the opening one was, or returns -1.
func quotedLen(s, opening, closing string, escapes int) int {
	backslashes := 0
	for i := 0; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == '\\':
			backslashes++
			continue
		case strings.HasPrefix(s[i:], closing) && backslashes%(2*escapes+2) == escapes:
			return i - escapes
		case opening != closing && strings.HasPrefix(s[i:], opening):
			return -1
		}
		backslashes = 0
	}
	return -1
}

// bareValue returns the unquoted value that starts s, without closing punctuation.
func bareValue(s string) string {
	end := 0
	for end < len(s) && !endsValue(s[end:]) {
		end++
	}
	return strings.TrimRight(s[:end], ".,;:)]}>")
}

// endsValue reports whether a bare value stops where s starts.
// Passwords hold punctuation too, so a mark ends one only where syntax would.
func endsValue(s string) bool {
	switch s[0] {
	case '"', '\'', '`':
		return classAt(s, 1)&alnum == 0
	case '&', ';', ',':
		rest := s[1:min(len(s), 40)]
		nameLen := countLeading(rest, wordChar, "[]. ")
		return rest == "" || startsWithAny(rest, `"&`) || nameLen > 0 && strings.HasPrefix(rest[nameLen:], "=")
	case '\\':
		rest := strings.TrimLeft(s[:min(len(s), 9)], `\`)
		return rest == "" || startsWithAny(rest, "nr\"' \r\n")
	case '<':
		return strings.HasPrefix(s, "</")
	}
	if s[0] < utf8.RuneSelf {
		return s[0] <= ' '
	}
	r, _ := utf8.DecodeRuneInString(s)
	return unicode.IsSpace(r) || strings.ContainsRune("»”。，、）", r)
}
