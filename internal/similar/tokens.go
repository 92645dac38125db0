package similar

import (
	"strings"
	"unicode"
)

// A token is a folded word. An exact one is compared as it stands.
type token struct {
	text  string
	exact bool
}

func isMethod(w string) bool {
	switch w {
	case "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS":
		return true
	}
	return false
}

// tokenise splits a summary into words, keeping paths, numbers and identifiers whole.
func tokenise(summary string) []token {
	fields := strings.FieldsFunc(Fold(summary), func(r rune) bool {
		return unicode.IsSpace(r) || !inWord(r) && strings.ContainsRune(`,;()[]"«»“”—–!`+"`", r)
	})
	tokens := make([]token, 0, len(fields)+4)
	for i, f := range fields {
		f = strings.TrimRight(strings.TrimLeft(f, "'*#"), ".:?'*")
		f = strings.TrimSuffix(f, "'s")
		if elided, rest, ok := strings.Cut(f, "'"); ok && (len(elided) == 1 || strings.HasSuffix(elided, "qu")) {
			tokens = append(tokens, token{text: elided}) // l'export
			f = rest
		}
		next := ""
		if i+1 < len(fields) {
			next = fields[i+1]
		}
		switch {
		case f == "get" && (strings.HasPrefix(next, "/") || strings.Contains(summary, "GET")):
			tokens = append(tokens, token{f, true})
		case len(f) == 1 && i > 0 && f[0] >= 'a' && f != "i" && isLabel(summary, f):
			tokens = append(tokens, token{f, true})
		case strings.HasSuffix(f, "n't"):
			tokens = append(tokens, token{text: "not"})
		case isExact(f):
			tokens = append(tokens, token{f, true})
		default:
			for w := range strings.FieldsFuncSeq(f, func(r rune) bool { return r == '-' || r == '\'' || r == ':' }) {
				tokens = append(tokens, token{text: w})
			}
		}
	}
	return tokens
}

// isLabel reports whether a lone letter is a capital in mid-sentence, as in "plan A".
func isLabel(summary, letter string) bool {
	return strings.Contains(summary+" ", " "+strings.ToUpper(letter)+" ") && summary != strings.ToUpper(summary)
}

func isExact(f string) bool {
	return strings.ContainsAny(f, "0123456789/_.=@\\+#<>$%") || strings.HasPrefix(f, "-") && strings.Trim(f, "-") != ""
}
