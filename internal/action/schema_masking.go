package action

import (
	"strings"

	"github.com/tidwall/gjson"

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
	changed := false
	a.JSON = rawjson.Rewrite(a.JSON, name, v, func(member, text string) string {
		masked := secrets.Field(member, text)
		changed = changed || masked != text
		return masked
	})
	if !changed {
		return v
	}
	if len(a.Masked) < maxProblems {
		a.Masked = append(a.Masked, name)
	}
	return gjson.ParseBytes(a.JSON[start:])
}

// MaskingNote says in words that masking changed the arguments. It is empty if it did not.
func (a *Arguments) MaskingNote() string {
	if len(a.Masked) == 0 {
		return ""
	}
	return "What looked like a secret in " + strings.Join(a.Masked, " and ") + " was replaced by ***."
}
