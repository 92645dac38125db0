package mask

import "strings"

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
