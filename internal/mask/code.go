package mask

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// accessPath matches a variable and the members that are selected from it.
	accessPath = lazyRegexp(`^[$@&*]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*`)
	// callOrIndex matches the brackets after a function, a collection or a type.
	// They may stay open at the end of the line.
	callOrIndex = lazyRegexp(`^(?:<\w+>|!)?[(\[{](?:$|(?:\D.*|\d)?[)\]}](?:\W|$))`)
	// memberOf matches what comes before a field of an object, which only a program sets.
	memberOf = lazyRegexp(`(?:self\.|this\.|->)$`)
)

// receivers are the usual first words of an access path.
const receivers = " self this req request args opts cfg conf env var local data props params "

// isCode reports whether line, the right side of a, is an expression that yields the credential.
func (sc *scanner) isCode(a assignment, line string) bool {
	path := accessPath().FindString(line)
	members := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("$@&*?.->:", r) })
	if len(path) < 2 || scrambled(members[0]) && !readable(members[0]) {
		return false
	}
	rest := line[len(path):]
	// Outside a program, a password may hold brackets and dots, but hardly a quotation in brackets.
	isSetting := a.isTight() && (a.name.inCapitals() || endsWithAny(sc.s[:a.name.from], "?&;"))
	if callOrIndex().MatchString(rest) {
		return !isSetting || startsWithAny(rest[1:], `"'\`)
	}
	if isSetting || rest != "" && !startsWithAny(rest, " ,;)}") {
		return false
	}
	if memberOf().MatchString(sc.chunkBefore(a.name.from)) && !secretLike(path) {
		return true
	}
	if len(members) > 1 {
		// A person may choose john.doe as a password, but a token is generated.
		wordsAsToken := hasSuffixFold(a.name.text, "token") && !secretLike(path)
		return wordsAsToken || listed(receivers, members[0]) || slices.ContainsFunc(members, isCredentialVariable)
	}
	inExpression := startsWithAny(strings.TrimLeft(rest, " "), ",;)}")
	return path == a.name.text || inExpression && isCredentialVariable(path)
}

// isCredentialVariable reports whether v is a name such as db_password, and not a password such as secret123.
func isCredentialVariable(v string) bool {
	return classAt(v, len(v)-1) != digit && classify(v) >= doubtful
}

// recordLiterals finds the strings that look like credentials of kind k in code, which is the text at s[at:].
func (sc *scanner) recordLiterals(k kind, at int, code string) {
	for i := 0; i < len(code); i++ {
		if !startsWithAny(code[i:], `"'`) {
			continue
		}
		from, to := quotation(code[i:])
		if to == 0 {
			continue
		}
		literal := strings.TrimRight(code[i+from:i+to], `\`)
		isLookupKey := strings.ContainsAny(literal, " _./:") || classify(literal) != notCredential
		if random(literal) || k >= token && secretLike(literal) && !isLookupKey {
			sc.record(at+i+from, at+i+from+len(literal))
		}
		i += to
	}
}

// tokenWords say which token is meant, what it may do, or what is wrong with it.
// Unlike stateWords, they are masked where they could be a weak password.
const tokenWords = " refresh access csrf jwt read write inherit mismatch mismatched malformed stale rotated" +
	" refreshed renewed reused ignored "

// errorCode lists families, because a bare shape such as ADMIN-2024 is as likely a password.
var errorCode = lazyRegexp(`^(?:` +
	`(?:AADSTS|AADB2C|MSIS|IDX|ORA|TNS|PLS|SQL|PGRST|KRB|HTTP|ERR|ERROR|E)[-_]?\d{3,7}[A-Z]?` +
	`|SQLSTATE(?:[\[=:]\w{5})?|\d\d[A-Z]\d\d|0x[8cC][[:xdigit:]]{7}` +
	`|E(?:CONN[A-Z]+|ACCES|PERM|NOENT|NOTFOUND|TIMEDOUT|AUTH)` +
	`|(?:[A-Za-z]+[_/-])*(?i:err|error|invalid|expired|denied|failed|unauthorized|unsupported|mismatch|not_found)` +
	`(?:[_-][A-Za-z]+)*` +
	`|(?:[A-Z][a-z]+)*(?:Invalid|Expired|Denied|Unauthorized|Error|Exception)(?:[A-Z][a-z]+)*)$`)

// isDiagnosis reports whether the value v, with which line starts, says something about the credential.
func (sc *scanner) isDiagnosis(a assignment, line, v string) bool {
	if sc.inProse(a) {
		return listed(tokenWords, v) || errorCode().MatchString(v) || qualifiedName(v)
	}
	if !listed(tokenWords, v) || !strings.HasPrefix(line, v) {
		return false
	}
	inQuery := endsWithAny(sc.s[:a.name.from], "?&")
	return hasSuffixFold(a.name.text, "token") && !a.name.inCapitals() && !inQuery
}

var (
	// inErrors matches the start of an object that holds an error for each field.
	inErrors = lazyRegexp(`(?i)errors\W*\{[^{}]*$`)
	sentence = lazyRegexp(`^\p{Lu}.* .* .*[.!]$`)
)

// isMessage reports whether the quoted value v is what a validator says about the field.
// A passphrase is words too, so they have to be among errors, or be a sentence in a list.
func (sc *scanner) isMessage(a assignment, v string) bool {
	words := strings.Fields(v)
	if !caseless(v) && (len(words) < 2 || slices.ContainsFunc(words, secretLike)) {
		return false
	}
	return a.opensList() && (sentence().MatchString(v) || caseless(v)) || inErrors().MatchString(sc.before(a.name.from))
}

// inProse reports whether a is the end of a phrase and a colon, as in "cannot get token: …".
func (sc *scanner) inProse(a assignment) bool {
	before, spaced := strings.CutSuffix(sc.s[:a.name.from], " ")
	afterWord := classAt(before, len(before)-1)&alnum != 0 || strings.HasSuffix(before, ":")
	return a.sep[0] == ':' && spaced && afterWord && !strings.Contains(a.name.text, "-")
}

const (
	// linkWords join a credential's name to its value in a sentence.
	linkWords = " is was to be been now still set as reads equals est était sera à c'est : = - " +
		"— es é è ist lautet jest это adalah là هي "
	// identifierWords announce a value that is not the credential: "the token fails, and the request id is …".
	identifierWords = " id ids uuid identifiant commit sha revision digest checksum fingerprint version class classe" +
		" name named nom arn "
	maxWordsToValue = 6
)

// A place says where a word of a sentence stands in relation to a credential's name.
type place struct {
	distance   int  // the number of words between them
	linked     bool // the word before it is a link word or ends in a colon
	afterColon bool
}

// particle matches what links a name to its value in Chinese, Japanese and Korean, which may be nothing at all.
var particle = lazyRegexp(`^(?: ?(?:（\pL*）)?\p{Lo}{0,2}[是为為成はを는은를：「】][ :：]*|\b)`)

// findParticle spares the commonest case, a space and a word, the search.
func findParticle(s string) []int {
	if startsWithAny(s, " ") && classAt(s, 1) == lower {
		return nil
	}
	return particle().FindStringIndex(s)
}

// hideInSentence hides the value in "the password for staging is hunter2x9".
func (sc *scanner) hideInSentence(n name) {
	at := n.to
	if link := findParticle(sc.after(at)); link != nil {
		sc.hideValue(at+link[1], func(v string, quoted bool) bool {
			return !caseless(v) && place{linked: true}.holdsSecret(n, v, quoted)
		})
	}
	var p place
	for ; p.distance < maxWordsToValue; p.distance++ {
		rest := sc.after(at)
		gap := len(rest) - len(strings.TrimLeftFunc(rest, isGap))
		if gap == 0 {
			return
		}
		at += gap
		if sc.hideValue(at, func(v string, quoted bool) bool { return p.holdsSecret(n, v, quoted) }) {
			return
		}
		word := bareValue(sc.after(at))
		if listed(identifierWords, word) {
			return
		}
		at = sc.skipPrefix(at+len(word), ")") // password (prod): …
		p.afterColon = strings.HasPrefix(sc.s[at:], ":")
		nextCell := p.distance == 0 && word == "|"
		p.linked = p.afterColon || nextCell || listed(linkWords, word)
		at = sc.skipPrefix(at, ":")
	}
}

// holdsSecret judges the value v at p. The further it is from the name, the more it has to look like a secret.
func (p place) holdsSecret(n name, v string, quoted bool) bool {
	adjacent := p.distance == 0
	switch {
	case !adjacent && !p.linked:
		return false
	case (adjacent || p.afterColon) && secretLike(v) && errorCode().MatchString(v):
		return false
	case n.kind == password && (p.linked || n.inCapitals()) && quoted && p.distance < 3:
		return !placeholder(v)
	case n.kind >= password:
		return secretLike(v)
	case n.kind >= token && p.linked && p.distance < 2 && len(v) >= 8:
		return secretLike(v) && !qualifiedName(v)
	case n.kind >= token && adjacent && strings.Contains(n.text, "_") && secretLike(v): // a setting
		return random(v) || !strings.ContainsAny(v, "/.-")
	}
	return random(v)
}

func isGap(r rune) bool { return r == '(' || r != '\n' && unicode.IsSpace(r) }
