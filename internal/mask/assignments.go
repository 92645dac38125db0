package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// typeName knows types by name, or it would take the secret in `password: … user="bob"` for one.
const typeName = `(?:[\w.]+[\[<]|&(?:'\w+ )?|None ?\| ?)*(?:(?:secret|secure|ns)?str(?:ing)?|bytes|text|any|final)` +
	`[\[\]>?!]*(?: ?[|,] ?(?:none|null|undefined)\]?)*`

// dumpedType is what a dump of a variable puts before a string: string(15), (string) (len=15).
const dumpedType = `\s*\(?string\)? ?(?:\((?:len=)?\d+\) )?`

// separatorPattern matches what joins a name to its value in code, data and configuration.
var separatorPattern = lazyRegexp(`(?i)^(?:\\*["']|&quot;|\*\*|` + "`" + `)?(?::\S*(?:private|protected)\]|\])?(?:` +
	`(?:,?\s+-?\s*\\*"?|,\\*")value\\*"?\s*[:=]\s*` + // name: DB_PASSWORD, value: …
	`|:[ \t]*[|>][+-]?\r?\n\s*` + // a YAML block
	`|(?:\[\d*\]| string|\?? ?: *` + typeName + `) *= *(?:\[\s*\\*["'])?` + // api_key: str = …
	`|[\t\p{Zs}]*(?:=>|:=|:\*\* |[=:＝：])[\t\p{Zs}]*(?:(?:\[\s*|` + dumpedType + `)\\*["'])?` +
	`|>)`) // an XML element

// separator returns the assignment mark that starts s, or "". A quote that opens the value is not part of it.
func separator(s string) string {
	// Most names are followed by a word. Only "value" and "string" can be part of a mark.
	if startsWithAny(s, " ") && classAt(s, 1) == lower && !startsWithAny(s[1:], "vs") {
		return ""
	}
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

func (a assignment) opensList() bool { return strings.HasSuffix(strings.TrimSpace(a.sep), "[") }

func (sc *scanner) hideAssigned(a assignment) {
	rest := sc.after(a.at)
	line := strings.TrimSpace(firstLine(rest))
	switch {
	case a.name.kind <= doubtful:
		sc.hideValue(a.at, func(v string, _ bool) bool {
			return random(v) || strings.Contains(a.name.text, "_KEY") && (keyLike(v) || uuid().MatchString(v))
		})
	case a.sep == ">": // left to recordElementText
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
	if a.opensList() && sc.done > a.at {
		sc.hideLaterItems()
	}
}

// tagEnd matches the rest of an opening tag: any attributes, and the bracket.
var tagEnd = lazyRegexp(`^(?:\s[^<>]*["'])?>`)

// recordElementText finds the text of <password>…</password>, if n is the name in such a tag.
func (sc *scanner) recordElementText(n name) {
	if n.kind < token || !endsWithAny(sc.s[:n.from], "<:") {
		return
	}
	at := n.to + len(tagEnd().FindString(sc.after(n.to)))
	text, _, closed := strings.Cut(firstLine(sc.s[at:]), "</")
	switch {
	case at == n.to:
	case startsWithAny(sc.s[at:], " \t\r\n"):
		sc.hideOnNextLine(at)
	case closed && !strings.Contains(text, "<") && !placeholder(text):
		sc.record(at, at+len(text))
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
	isPassword := a.name.kind >= password
	switch {
	case placeholder(v), sc.isDiagnosis(a, line, v), quoted && sc.isMessage(a, v):
		return false
	case a.name.kind == translated && caseless(v):
		return false
	case quoted, a.isTight() && v[0] != '=':
		return true
	case v[0] == '=': // a comparison
		return false
	case secretLike(v), isPassword && len(v) >= 8 && unlikeWord().MatchString(v):
		return true
	case len(v) < 4, startsWithAny(v, "{[:"), jargon().MatchString(v):
		return false
	case a.name.kind == translated && !strings.Contains(a.name.text, "_"): // the word may mean "wrong"
		return false
	}
	after := strings.TrimPrefix(line, v)
	alone := after == "" || caseless(after) || startsWithAny(after, `"',}\`) || strings.HasPrefix(after, " #")
	return alone && (isPassword && a.name.text != "passe" || a.name.isIdentifier() || sc.startsLine(a.name))
}

// unlikeWord matches mixed case beyond the first letter, and a number after a word that is not in ASCII.
var unlikeWord = lazyRegexp(`.\p{Lu}.*\p{Ll}|\p{Ll}.*\p{Lu}|[^[:ascii:]].*\d`)

// A name is a credential's name, found at s[from:to].
type name struct {
	kind     kind
	text     string
	from, to int
}

// isIdentifier reports whether n is spelled as in a program, and not as a word in a sentence.
func (n name) isIdentifier() bool {
	return strings.ContainsAny(n.text, "_-") || strings.ContainsFunc(n.text[1:], unicode.IsUpper)
}

// inCapitals reports whether n is spelled as an environment variable is.
func (n name) inCapitals() bool { return !strings.ContainsFunc(n.text, unicode.IsLower) }

// hideNamed hides the value of a credential. What follows its name says where to look.
func (sc *scanner) hideNamed(n name) {
	rest := sc.after(n.to)
	if n.kind == notCredential || strings.HasPrefix(rest, "::") || sc.inResourceName(n) {
		return
	}
	sc.recordElementText(n)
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
	case strings.HasPrefix(sc.s[at:], "(") && basicAuth().MatchString(n.text+sep):
		sc.hideSecondArgument(at)
	case sep != "":
		sc.hideAssigned(assignment{name: n, sep: sep, at: at})
	case isFlag && n.kind >= token:
		sc.hideArgument(n)
	case strings.HasPrefix(rest, `",`) || strings.HasPrefix(rest, "',"): // set("X-Api-Key", "…")
		sc.hideValue(sc.skipSpace(at+len(`",`)), func(v string, quoted bool) bool {
			return quoted && (random(v) || n.kind >= password && secretLike(v))
		})
	case strings.HasPrefix(rest, "(") && !aside().MatchString(rest): // a call, or a stack frame
		arguments, _, _ := strings.Cut(firstLine(rest), ")")
		sc.recordLiterals(n.kind, at, arguments)
	case startsWithAny(rest, " ") && n.isIdentifier() && n.kind >= token && setter().MatchString(sc.before(n.from)):
		sc.hideArgument(n)
		fallthrough
	default:
		sc.hideInSentence(n)
	}
}

var resourceStart = lazyRegexp(`[au]rn:(?:.*[:/])?$`)

// inResourceName reports whether n is a part of an ARN or a URN, which names a secret and does not hold it.
func (sc *scanner) inResourceName(n name) bool {
	return startsWithAny(sc.s[n.to:], ":") && resourceStart().MatchString(sc.chunkBefore(n.from))
}

var (
	// aside matches the rest of "password(prod): …".
	aside = lazyRegexp(`^\([A-Za-z ]*\):`)
	// basicAuth matches a name and its separator in auth=("user", "…") and SetBasicAuth("user", "…").
	basicAuth = lazyRegexp(`^auth\W|(?i:basic_?auth)\b`)
)

// hideSecondArgument hides the second argument, if it is a string, in the brackets that open at s[at].
func (sc *scanner) hideSecondArgument(at int) {
	first, _, found := strings.Cut(sc.after(at), ",")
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
	{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"«", "»"}, {"「", "」"}, {"&quot;", "&quot;"},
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
		// In a script without spaces, the sentence goes on straight after the value, or after its mask.
		if (end >= minCopy || s[:end] == hidden) && s[end-1] < utf8.RuneSelf && caseless(s[end:]) {
			break
		}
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
	r, _ := utf8.DecodeRuneInString(s)
	return r <= ' ' || unicode.IsSpace(r) || strings.ContainsRune("»”」。，、（）", r)
}

// caseless reports whether s starts with a letter of a script such as Chinese or Arabic.
// Passwords are hardly ever typed in one, so such a letter belongs to the sentence.
func caseless(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r >= utf8.RuneSelf && unicode.Is(unicode.Lo, r)
}
