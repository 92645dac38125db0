package mask

import (
	"strings"
	"unicode"
)

var (
	// jargon matches technical terms that mix letters and digits as passwords do.
	jargon = lazyRegexp(`(?i)^(?:` +
		`(?:oauth|sha|md|base|utf|aes|rsa?|hs|es|ps|ed|x|pkcs|argon|pbkdf|rfc|iso|tls|http|ipv|v|auth|s|ec|k)` +
		`[-.]?\d[\d.]{0,4}(?:id|s|sum|url|mb4)?(?:-[a-z-]{3,})?` + // algorithms and standards
		`|\d{1,4}[a-z]{1,2}|\d+-[a-z-]+` + // quantities
		`|\d{4}-\d\d-\d\d[\dTZ:.+-]*` + // times
		`|(?:\w+=\W*)?[a-z]+://.*|[au]rn:.*|(?-i:/[a-z0-9/._{}-]+(?:\?.*)?)` + // addresses
		`|\S+\.[a-z]{1,5}(?::\d+){1,2}` + // a file and a line in it
		`|[a-z_.]+\([a-z_.]*)$`) // the start of a call
	uuid = lazyRegexp(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// secretLike reports whether v, met in a sentence, is a password more than a word.
func secretLike(v string) bool {
	if len(v) < 6 {
		return false
	}
	classes, changes := classChanges(v)
	withDigits := classes&digit != 0 && (changes > 0 || consistsOf(v, digit, "") || classes&letter == letter)
	withSymbols := classes&letter != 0 && strings.ContainsAny(v[1:len(v)-1], "!#$%^&*+")
	return (withDigits || withSymbols || scrambled(v)) && !jargon().MatchString(v) && !placeholder(v)
}

// keyLike reports whether v has the length, the characters and the disorder of a key.
func keyLike(v string) bool {
	v = window(v)
	if len(v) < 16 || !consistsOf(v, wordChar, "+/=.%~:") {
		return false
	}
	return scrambled(v) && !uuid().MatchString(v) && !jargon().MatchString(v)
}

// random reports whether v is a key on little other evidence: it is like one, and is not the name of something.
func random(v string) bool {
	v = window(v)
	return keyLike(v) && !readable(v) && !resourceName(v)
}

// classChanges returns the classes in v, and how often it changes class in a way
// that words, even camelCase ones, seldom do.
func classChanges(v string) (classes uint8, changes int) {
	var previous uint8
	for i := range len(v) {
		class := classOf(v[i])
		capitalised := previous == upper && class == lower
		if class != previous && class&alnum != 0 && previous&alnum != 0 && !capitalised {
			changes++
		}
		classes |= class
		previous = class
	}
	return classes, changes
}

// scrambled reports whether v mixes its classes of characters as generated text does.
func scrambled(v string) bool {
	classes, changes := classChanges(v)
	if classes&digit != 0 {
		return changes >= 3 || changes > 0 && countLeading(v, alnum, "") >= 16
	}
	if classes&letter != letter {
		return countLeading(v, alnum, "") >= 24
	}
	capitals := 0
	for i := range len(v) {
		if classOf(v[i]) == upper {
			capitals++
		}
	}
	return changes >= 2 && capitals*4 >= len(v)
}

// identifierPart matches a number, or a word in lower or title case.
var identifierPart = lazyRegexp(`\d+|[A-Za-z][a-z]*`)

// readable reports whether v is mostly words, as an identifier such as OAuth2RestTemplate is.
func readable(v string) bool {
	var words, inWords, total, innerNumbers int
	for _, bounds := range identifierPart().FindAllStringIndex(v, -1) {
		part := v[bounds[0]:bounds[1]]
		total += len(part)
		if len(part) >= 4 && pronounceable(part) {
			words++
			inWords += len(part)
		}
		if classOf(part[0]) == digit && classAt(v, bounds[1])&letter != 0 {
			innerNumbers++
		}
	}
	return words >= 3 && words > 2*innerNumbers && inWords*3 >= total*2
}

// pronounceable reports whether v is letters only, with vowels spread among them as in a word.
func pronounceable(v string) bool {
	var vowels, consonantsInRow int
	for i := range len(v) {
		consonantsInRow++
		if startsWithAny(v[i:], "aeiouyAEIOUY") {
			vowels++
			consonantsInRow = 0
		}
		if consonantsInRow > 4 || classOf(v[i])&letter == 0 {
			return false
		}
	}
	return vowels*5 >= len(v)
}

// qualifiedName reports whether v names a class or the like with its package: org.shop.v2.TokenStore.
func qualifiedName(v string) bool {
	return strings.Count(v, ".") >= 2 && readable(v)
}

// resourceName reports whether v names a thing in a cluster or a cloud: words and short ids, as in
// regcred-7f9c4d2b8a or prod/orders-db.
func resourceName(v string) bool {
	const separators, longestID = "-./", 10
	if !consistsOf(v, lower|digit, separators) {
		return false
	}
	var words, inIDs int
	for part := range strings.FieldsFuncSeq(v, unicode.IsPunct) {
		switch {
		case len(part) >= 3 && pronounceable(part):
			words++
		case len(part) > longestID:
			return false
		default:
			inIDs += len(part)
		}
	}
	return words > 0 && inIDs < 2*longestID && strings.ContainsAny(v, separators)
}

var (
	// pemHeader matches the words in a key's first or last line.
	pemHeader = lazyRegexp(`(?i)(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY$`)
	// pemLine matches a line break, however it is quoted, and captures the line after it: a header or base64.
	pemLine = lazyRegexp(`^(?:[\s>"',]|\\+[nr]|\+ )*` +
		`((?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}|(?:[A-Za-z0-9+/=]|\\/)+)`)
)

const (
	minPEMLine = 16 // only a key's last line is shorter
	pemBytes   = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\\\r\n"
)

// hidePrivateKey hides the body of a PEM key around the word PRIVATE at s[at:].
// Either end of the key may have been cut off.
func (sc *scanner) hidePrivateKey(at int) {
	end := min(len(sc.s), at+len("PRIVATE KEY"))
	header := pemHeader().FindString(sc.s[max(0, at-24):end])
	switch {
	case startsWithAny(header, "Bb"):
		at = sc.skipPrefix(end, " BLOCK")
		sc.hideBodyAfter(sc.skip(at, "-"))
	case startsWithAny(header, "Ee"):
		sc.hideBodyBefore(end - len(header))
		sc.done = max(sc.done, at)
	}
}

func (sc *scanner) hideBodyBefore(at int) {
	unread := strings.TrimRight(sc.s[min(sc.done, at):at], "- \r\n")
	body := strings.TrimLeft(unread[len(strings.TrimRight(unread, pemBytes)):], "\r\n")
	if len(body) >= minPEMLine {
		end := sc.done + len(unread)
		sc.hide(end-len(body), end)
	}
}

func (sc *scanner) hideBodyAfter(at int) {
	from := -1
	for {
		match := pemLine().FindStringSubmatch(sc.s[at:])
		if match == nil {
			break
		}
		end := at + len(match[0])
		if !belongsToKey(match[1], sc.after(end)) {
			break
		}
		if from < 0 {
			from = end - len(match[1])
		}
		at = end
	}
	if from >= 0 {
		sc.hide(from, at)
	}
}

// belongsToKey tells a line of a key from a word of the sentence that goes on after a key that was cut off.
func belongsToKey(line, after string) bool {
	isLast := strings.HasSuffix(line, "=") || strings.HasPrefix(strings.TrimLeft(after, " \t\r\n\\nr"), "-----")
	return len(line) >= minPEMLine || isLast || secretLike(line) || strings.Contains(line, ":")
}
