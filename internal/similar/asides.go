package similar

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// asides matches a label before the problem and remarks after it. They need
// their punctuation: "Urgent tickets are lost" is about urgent tickets.
var asides = sync.OnceValue(func() *regexp.Regexp {
	const label = `(?:urgent|important|critical|blocker|blocking|blocked|asap|fyi|high priority|bloquant)`
	const attempts = `(?:(?:i|we)(?:'ve| have)? )?(?:already )?(?:(?:re)?tried|(?:j'ai )?(?:ré)?essayé)(?: it)? (?:twice|\d+x|\w+ (?:times|fois))`
	return regexp.MustCompile(`(?i)^(?:\W*` + label + `\s*(?:[:!,.\]–—]|- ))+` +
		`|(?:(?:[.,;!?]\s|\s[(–—-])\s*(?:` + attempts + `|(?:please )?(?:help|advise|fix)(?: asap| please)?|thanks|thank you|merci|urgent|asap)[.!)]*?)+[\s.!)]*$`)
})

// dropReasons removes a status code's own phrase from beside it: "404 Not Found".
func dropReasons(tokens []token) []token {
	for i := 0; i < len(tokens); i++ {
		if tokens[i].class != status {
			continue
		}
		code, _ := strconv.Atoi(tokens[i].text)
		phrase, next := tokenise(http.StatusText(code)), i+1
		if next < len(tokens) && tokens[next].text == "," {
			next++
		}
		switch n := len(phrase); {
		case slices.Equal(tokens[next:min(next+n, len(tokens))], phrase):
			tokens = slices.Delete(tokens, next, next+n)
		case slices.Equal(tokens[max(0, i-n):i], phrase):
			tokens, i = slices.Delete(tokens, i-n, i), i-n
		}
	}
	return tokens
}

// narrow notes a word that says which token, or which part of CI, is meant. It
// reports whether the word may be left out, because it is the usual meaning.
func (r *reader) narrow(tokens []token) bool {
	w := tokens[0].text
	switch {
	case (w == "access" || w == "refresh") && len(tokens) > 1 && strings.TrimSuffix(tokens[1].text, "s") == "token" && r.pending == content:
	case (w == "runner" || w == "pipeline" || w == "server") && r.previous == content && len(r.terms) > 0 && r.terms[len(r.terms)-1].key == "ci":
	default:
		return false
	}
	r.kinds = append(r.kinds, w)
	return w != "refresh"
}
