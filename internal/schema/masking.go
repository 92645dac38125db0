package schema

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/mask"
	"handoffd/internal/rawjson"
)

// learnSecrets reads all the arguments before any is masked, since one may repeat a secret that only another labels.
func learnSecrets(root gjson.Result, masker *mask.Masker) *mask.Group {
	secrets := masker.Group()
	rawjson.Rewrite(nil, "", root, func(member, text string) string {
		secrets.Learn(member, text)
		return ""
	})
	return secrets
}

// appendMasked adds the argument v to a.JSON without its secrets, and returns it so.
func (a *Arguments) appendMasked(name string, v gjson.Result, secrets *mask.Group) gjson.Result {
	start := len(a.JSON)
	var removed []string
	a.JSON = rawjson.Rewrite(a.JSON, name, v, func(member, text string) string {
		masked := secrets.Field(member, text)
		if masked != text {
			removed = append(removed, hashRemoved(text, masked))
		}
		return masked
	})
	if removed == nil {
		return v
	}
	if a.Removed == nil {
		a.Removed = map[string][]string{}
	}
	a.Removed[name] = append(a.Removed[name], removed...)
	if len(a.Masked) < maxProblems {
		a.Masked = append(a.Masked, name)
	}
	return gjson.ParseBytes(a.JSON[start:])
}

// hashRemoved hashes what masking took out of text, with what it left in plain
// form. A weak secret could be guessed from the hash, so it is never stored.
func hashRemoved(text, masked string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", handoff.Plain(masked))
	rest := text
	for kept := range strings.SplitSeq(strings.TrimSpace(masked), "***") {
		removed, after, _ := strings.Cut(rest, kept)
		fmt.Fprintf(sum, "%q", strings.TrimSpace(removed))
		rest = after
	}
	fmt.Fprintf(sum, "%q", strings.TrimSpace(rest))
	return string(sum.Sum(nil))
}

// MaskingNote says in words that masking changed the arguments. It is empty if it did not.
func (a *Arguments) MaskingNote() string {
	if len(a.Masked) == 0 {
		return ""
	}
	return "What looked like a secret in " + strings.Join(a.Masked, " and ") + " was replaced by ***."
}
