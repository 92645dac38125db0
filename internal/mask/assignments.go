package mask

import "strings"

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
