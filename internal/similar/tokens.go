package similar

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a folded word, or "," for a break between clauses.
type token struct {
	text  string
	class class
}

// A class sorts tokens. All but plain ones are compared as they stand, and must
// keep their order within the class: "job 1 of batch 2" is not "job 2 of batch 1".
type class uint8

const (
	plain class = iota
	method
	path
	status
	number
	identifier
	foreign // in a script whose grammar this package does not know
	classes
)

// tokenise splits a summary into words, keeping paths, numbers and identifiers whole.
func tokenise(summary string) []token {
	fields := strings.FieldsFunc(summary, func(r rune) bool {
		return unicode.IsSpace(r) || !inWord(r) && strings.ContainsRune("()[]\"«»“”—–`", r)
	})
	shouted := summary == strings.ToUpper(summary)
	tokens := make([]token, 0, len(fields)+4)
	for i, field := range fields {
		raw := strings.TrimRight(strings.TrimLeft(field, "'‘*#"), ".,;:!?'’*…。")
		beforePath := i+1 < len(fields) && fields[i+1][0] == '/'
		switch {
		case isMethod(raw) && !shouted, beforePath && isMethod(strings.ToUpper(raw)):
			tokens = append(tokens, token{strings.ToLower(raw), method})
		case len(raw) == 1 && raw[0] >= 'A' && raw[0] <= 'Z' && raw != "I" && i > 0 && !shouted, isCamel(raw): // "plan A"
			tokens = append(tokens, token{Fold(raw), identifier})
		default:
			for w := range strings.FieldsSeq(Fold(raw)) {
				tokens = appendWord(tokens, w)
			}
		}
		if strings.ContainsAny(field[len(field)-1:], ".,;:") {
			tokens = append(tokens, token{text: ","})
		}
	}
	return tokens
}

func appendWord(tokens []token, w string) []token {
	w = strings.TrimSuffix(w, "'s")
	if head, rest, ok := strings.Cut(w, "'"); ok && (len(head) == 1 || strings.HasSuffix(head, "qu")) { // l'export
		tokens, w = append(tokens, token{text: head}), rest
	}
	switch c := classOf(w); {
	case c != plain:
		return append(tokens, token{w, c})
	case w == "can't":
		return append(tokens, token{text: "cannot"})
	case strings.HasSuffix(w, "n't"):
		return append(tokens, token{text: "not"})
	}
	for part := range strings.FieldsFuncSeq(w, func(r rune) bool { return r == '-' || r == '\'' || r == ':' || r == ',' }) {
		tokens = append(tokens, token{text: part})
	}
	return tokens
}

func classOf(w string) class {
	var digits, marks, beyondLatin int
	for _, r := range w {
		switch {
		case r >= 'a' && r <= 'z':
		case r >= '0' && r <= '9':
			digits++
		case r >= utf8.RuneSelf:
			beyondLatin++
		case r == '/' || r == '\\':
			return path
		case strings.ContainsRune("_.=@+#<>$%", r):
			marks++
		}
	}
	switch {
	case digits == 3 && len(w) == 3 && w[0] >= '2' && w[0] <= '5':
		return status
	case digits > 0 && w[0] <= '9':
		return number
	case digits > 0, marks > 0, strings.HasPrefix(w, "-") && strings.Trim(w, "-") != "":
		return identifier
	case beyondLatin > 0:
		return foreign
	}
	return plain
}

func isMethod(w string) bool {
	switch w {
	case "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS":
		return true
	}
	return false
}

func isCamel(w string) bool {
	head := strings.TrimLeft(w, "abcdefghijklmnopqrstuvwxyz")
	return len(head) < len(w)-1 && head != "" && head[0] >= 'A' && head[0] <= 'Z'
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }
