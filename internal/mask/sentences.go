package mask

import (
	"strings"
	"unicode"
)

const (
	// linkWords join a credential's name to its value in a sentence.
	linkWords = " is was to be been now still set as reads equals est était sera à c'est : = - "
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

// hideInSentence hides the value in "the password for staging is hunter2x9". The name ends at s[at].
func (sc *scanner) hideInSentence(k kind, at int) {
	var p place
	for ; p.distance < maxWordsToValue; p.distance++ {
		rest := window(sc.s[at:])
		gap := len(rest) - len(strings.TrimLeftFunc(rest, isGap))
		if gap == 0 {
			return
		}
		at += gap
		if sc.hideValue(at, func(v string, quoted bool) bool { return p.holdsSecret(k, v, quoted) }) {
			return
		}
		word := bareValue(window(sc.s[at:]))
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
func (p place) holdsSecret(k kind, v string, quoted bool) bool {
	adjacent := p.distance == 0
	switch {
	case !adjacent && !p.linked:
		return false
	case (adjacent || p.afterColon) && secretLike(v) && errorCode().MatchString(v):
		return false
	case k == password && p.linked && quoted && p.distance < 3:
		return !placeholder(v)
	case k == password:
		return secretLike(v)
	case k >= token && p.linked && p.distance < 2 && len(v) >= 8:
		return secretLike(v) && !qualifiedName(v)
	}
	return random(v)
}

func isGap(r rune) bool { return r == '(' || r != '\n' && unicode.IsSpace(r) }
