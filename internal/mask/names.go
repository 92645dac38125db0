package mask

import (
	"slices"
	"strings"
)

// A kind says what a name promises about the value that follows it. The order is one of growing certainty.
type kind int

const (
	notCredential kind = iota
	queryOnly          // a credential in a URL's query, if its value looks random
	doubtful           // a credential if its value looks random
	token              // a credential, and also an everyday word
	password
	authorization
	cookie
)

// A nameRule gives a kind to names, which it lists in lower case and without joiners.
type nameRule struct {
	kind    kind
	endings []string
	whole   []string
}

// nameRules are tried in order, so exceptions come first.
var nameRules = []nameRule{
	{kind: notCredential, endings: []string{
		"pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken", "idempotencytoken",
		"cursortoken", "idempotencykey", "publickey", "pubkey", "primarykey", "foreignkey", "cachekey",
		"partitionkey", "sortkey", "objectkey", "dedupkey", "dedupekey", "routingkey", "issuekey", "projectkey",
		"hostkey", "websocketkey", "existingsecret", "pullsecret", "tlssecret",
	}},
	{
		kind:    password,
		endings: []string{"password", "passwd", "passphrase", "passcode", "motdepasse", "passwort", "pwd"},
		whole:   []string{"mdp", "pw"},
	},
	{
		kind: token,
		endings: []string{
			"token", "secret", "secretkeybase", "storepass", "keypass", "apikey", "secretkey", "accesskey",
			"privatekey", "accountkey", "signingkey", "encryptionkey", "masterkey", "subscriptionkey", "licensekey",
			"authkey", "appkey", "clientkey", "sharedkey", "functionskey", "servicekey",
		},
		whole: []string{"jeton", "sshpass", "requirepass"},
	},
	{kind: authorization, endings: []string{"authorization"}, whole: []string{"authorisation"}},
	{kind: cookie, whole: []string{"cookie", "setcookie", "httpcookie"}},
	{
		kind: doubtful,
		endings: []string{
			"key", "auth", "credential", "credentials", "signature", "sessid", "jsessionid", "jwt", "bearer",
			"codeverifier",
		},
		whole: []string{"pat"},
	},
	{kind: queryOnly, whole: []string{"sig", "code", "sid", "session", "sessionid", "appid"}},
}

// classify judges a name by its ending, whatever its case and joiners.
func classify(name string) kind {
	name = strings.TrimRight(name, "0123456789_ ")
	if len(name) < 2 {
		return notCredential
	}
	// Most words stop here, on their last two letters.
	switch string([]byte{toLower(name[len(name)-2]), toLower(name[len(name)-1])}) {
	case "rd", "wd", "pw", "ss", "se", "dp", "de", "et", "en", "on", "ey", "ie", "th", "al", "ls", "ig", "re", "id",
		"wt", "at", "er", "rt":
		return classifySingular(name)
	case "ns", "ts", "ds", "ys":
		if classifySingular(name[:len(name)-1]) >= token { // "tokens" may be a list of them, or a count
			return doubtful
		}
	}
	return notCredential
}

func classifySingular(name string) kind {
	var buf [32]byte
	at := len(buf)
	for i := len(name) - 1; i >= 0 && at > 0; i-- {
		if classOf(name[i])&alnum != 0 {
			at--
			buf[at] = toLower(name[i])
		}
	}
	flat := string(buf[at:])
	for _, rule := range nameRules {
		if rule.matches(flat) {
			return rule.kind
		}
	}
	if endsInWordPass(name) {
		return token
	}
	return notCredential
}

func (r nameRule) matches(flat string) bool {
	for _, ending := range r.endings {
		if strings.HasSuffix(flat, ending) {
			return true
		}
	}
	return slices.Contains(r.whole, flat)
}

// endsInWordPass tells DB_PASS and dbPass from bypass.
func endsInWordPass(name string) bool {
	if !hasSuffixFold(name, "pass") {
		return false
	}
	at := len(name) - len("pass")
	previous := classAt(name, at-1)
	return previous&alnum == 0 || previous == lower && name[at] == 'P'
}

// classifyInText is classify for a word whose meaning may depend on the text before it.
func classifyInText(before, word string) kind {
	switch {
	case strings.EqualFold(word, "key"): // "API key", "primary key"
		var buf [20]byte
		phrase := append(buf[:0], before[max(0, len(before)-16):]...)
		return classify(string(append(phrase, "key"...)))
	case strings.EqualFold(word, "passe") && hasSuffixFold(before, "de "):
		return password
	case strings.EqualFold(word, "api"):
		if hasSuffixFold(before, "clé ") || hasSuffixFold(before, "clé d'") || hasSuffixFold(before, "cle ") {
			return token
		}
	}
	k := classify(word)
	if k == queryOnly && !endsWithAny(before, "?&;#") {
		return notCredential
	}
	return k
}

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
