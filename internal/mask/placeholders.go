package mask

import "strings"

// stateWords are what people write in a credential's place to talk about it.
const stateWords = " null nil none undefined true false yes no on off empty blank unset set missing required" +
	" optional invalid valid expired revoked unknown wrong incorrect bad ok error timeout denied refused rejected" +
	" failed forbidden unauthorized absent present hidden masked redacted filtered removed omitted unchanged enabled" +
	" disabled string str int bool bearer basic token include omit same-origin n/a todo tbd not fails password pass" +
	" secret inconnu inconnue vide manquant manquante invalide requis obligatoire aucun expiré refusé oublié masqué "

// standIn matches the other things that are written in a credential's place.
var standIn = lazyRegexp(`^(?:` +
	`\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*|\$env:\w+|\$\{\{.*|\$\{[\w.]+\}?|\$\(.*|%\w+%` + // variables
	`|\{\{.*|#?\{[A-Za-z_.]*\}?|%[sqv]|<[\pL _.'-]*>?|\[[\pL _-]*\]?` + // slots in templates
	`|(?:\w{1,8}[_-]){0,2}(?:[*.…•]+|[xX]{3,})` + // values that are already masked
	`|(?i:(?:your|votre)[_ -][a-z_ -]+|[a-z_-]+[_-]here)|[A-Z_]*(?:TOKEN|KEY|SECRET|_PASSWORD)` + // examples
	`|(?:process\.env|os\.environ|os\.[gG]etenv|System\.getenv|secrets|settings|config)[.(\[].*` + // settings
	`|(?:~|\.{0,2})(?:/[a-z_.-]+\d?)+/?|/(?:home|Users|run|etc|var|tmp|work)/.*` + // files
	`|(?i:must|is required|is invalid|is too|can't be|cannot be|this field|doit) .*)$`) // validation messages

// placeholder reports whether v stands for a secret or describes one.
func placeholder(v string) bool {
	v = window(strings.TrimSpace(v))
	if v == "" || listed(stateWords, v) {
		return true
	}
	// Some people keep a placeholder's brackets around the real thing.
	if startsWithAny(v, "<[{") && random(strings.Trim(v, "<>[]{}")) {
		return false
	}
	return standIn().MatchString(v)
}
