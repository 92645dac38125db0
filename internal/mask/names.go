package mask

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A kind says what a name promises about the value that follows it. From token on, the name is a credential's.
type kind int

const (
	notCredential kind = iota
	queryOnly          // a credential in a URL's query, if its value looks random
	doubtful           // a credential if its value looks random
	token              // a credential, and also an everyday word
	authorization
	cookie
	password
	translated // a password or a key, in a language whose stateWords are not known
)

// names lists the names of each kind, in lower case and with their words run together. The longest match counts.
// After "*" comes any ending of a name, after "_" its last words, as in DB_PASS and dbPass, and after "=" all of it.
// A joiner after the mark has to be there: GH_PAT is a token, but pat and filePat may be patterns.
var names = [...]string{
	notCredential: `*pagetoken *nexttoken *continuationtoken *paginationtoken *synctoken *idempotencytoken
		*cursortoken *idempotencykey *publickey *pubkey *primarykey *foreignkey *cachekey *partitionkey *sortkey
		*objectkey *dedupkey *dedupekey *routingkey *issuekey *projectkey *hostkey *websocketkey *existingsecret
		*pullsecret *tlssecret`,
	queryOnly: `=sig =code =sid =session =sessionid =appid`,
	doubtful: `*key *auth *credential *credentials *signature *sessid *jsessionid *jwt *bearer *codeverifier _pat
		_clave _chave _chiave _schlüssel _sleutel _klucz _anahtar _kunci *ключ *مفتاح *कुंजी`,
	token: `*token *secret *secretkeybase *storepass *keypass *apikey *secretkey *accesskey *privatekey *accountkey
		*signingkey *encryptionkey *masterkey *subscriptionkey *licensekey *authkey *appkey *clientkey *sharedkey
		*functionskey *servicekey _pass *_pat *-pat =sshpass =requirepass =jeton _cléapi _clédapi _cleapi`,
	authorization: `*authorization =authorisation`,
	cookie:        `=cookie =setcookie =httpcookie`,
	password:      `*password *passwd *passphrase *passcode *pwd _pw *motdepasse _mdp *passwort`,
	translated: `*kennwort *wachtwoord *contraseña *contrasena _senha *palavrapasse _hasło _haslo _hasłem
		*şifre *şifresi *şifrem _sifre _parola _parolası *katasandi *mậtkhẩu *matkhau *пароль *паролем *пароля
		*كلمةالمرور *كلمةالسر *كلمةمرور *पासवर्ड *密码 *密碼 *口令 *パスワード *비밀번호 *암호
		*токен *секрет *टोकन *令牌 *密钥 *秘钥 *金鑰 *トークン *シークレット *토큰
		*apischlüssel *apisleutel *claveapi *clavedeapi *chaveapi *chavedeapi *chavedaapi *chiaveapi *kluczapi
		*apianahtarı *apianahtari *kunciapi *khóaapi *apiключ *ключapi *مفتاحapi *apiकुंजी *apiキー *api키`,
}

// phraseEnds are the ASCII words that end a name of several words, such as "API key" or "mot de passe".
const phraseEnds = " key api passe sandi khau anahtari "

// An ending is a node in a trie of the names, which is read from right to left.
type ending struct {
	before map[rune]*ending
	mark   rune // if a name starts here, what it has in front of it in names
	kind   kind
}

var endings = sync.OnceValue(func() *ending {
	root := &ending{before: map[rune]*ending{}}
	for k, list := range names {
		for entry := range strings.FieldsSeq(list) {
			letters := []rune(entry)
			e := root
			for _, r := range slices.Backward(letters[1:]) {
				if e.before[r] == nil {
					e.before[r] = &ending{before: map[rune]*ending{}}
				}
				e = e.before[r]
			}
			e.mark = letters[0]
			e.kind = kind(k)
		}
	}
	return root
})

// classify judges a name by its ending, whatever its case and joiners.
func classify(name string) kind {
	name = strings.TrimRight(name, "0123456789_ ")
	k := classifySingular(name)
	// "tokens" may be a list of them, or a count.
	if k == notCredential && endsWithAny(name, "sS") && classifySingular(name[:len(name)-1]) >= token {
		return doubtful
	}
	return k
}

func classifySingular(name string) kind {
	k := notCredential
	e := endings()
	for at := len(name); at > 0; {
		r, size := utf8.DecodeLastRuneInString(name[:at])
		next := e.before[unicode.ToLower(r)]
		if next == nil && (at == len(name) || unicode.IsLetter(r) || unicode.IsDigit(r)) {
			break
		}
		at -= size
		if next == nil {
			continue
		}
		e = next
		if e.startsAt(name, at) {
			k = e.kind
		}
	}
	return k
}

// startsAt reports whether e is a name that may start at name[at].
func (e *ending) startsAt(name string, at int) bool {
	switch e.mark {
	case '_':
		previous := classAt(name, at-1)
		return previous&alnum == 0 || previous == lower && classAt(name, at) == upper
	case '=':
		return !strings.ContainsFunc(name[:at], unicode.IsLetter)
	}
	return e.mark == '*'
}

// classifyWord is classify for s[from:to], which may be only the end of a name.
func (sc *scanner) classifyWord(from, to int) kind {
	word := sc.s[from:to]
	k := classify(word)
	// A word is ASCII, so "contraseña" ends in the word "a".
	continues := from > 0 && sc.s[from-1] >= utf8.RuneSelf
	switch {
	case k <= doubtful && (continues || listed(phraseEnds, word)):
		return classify(sc.before(to))
	case k == queryOnly && !endsWithAny(sc.s[:from], "?&;#"):
		return notCredential
	}
	return k
}

// stateWords are what people write in a credential's place to talk about it.
const stateWords = " null nil none undefined true false yes no on off empty blank unset set missing required" +
	" optional invalid valid expired revoked unknown wrong incorrect bad ok error timeout denied refused rejected" +
	" failed forbidden unauthorized absent present hidden masked redacted filtered removed omitted unchanged enabled" +
	" disabled string str int bool bearer basic token include omit same-origin n/a todo tbd not fails password pass" +
	" secret inconnu inconnue vide manquant manquante invalide requis obligatoire aucun expiré refusé oublié masqué" +
	" falsch ungültig erforderlich errata obbligatoria "

// standIn matches the other things that are written in a credential's place.
var standIn = lazyRegexp(`^(?:` +
	`\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*|\$env:\w+|\$\{\{.*|\$\{[\w.]+\}?|\$\(.*|%\w+%` + // variables
	`|\{\{.*|#?\{[A-Za-z_.]*\}?|%[sqv]|<[\pL _.'-]*>?|\[[\pL _-]*\]?` + // slots in templates
	`|(?:\w{1,8}[_-]){0,2}(?:[*.…•]+|[xX]{3,})` + // values that are already masked
	`|(?i:(?:your|votre)[_ -][a-z_ -]+|[a-z_-]+[_-]here)|[A-Z_]*(?:TOKEN|KEY|SECRET|_PASSWORD)` + // examples
	`|(?:process\.env|os\.environ|os\.[gG]etenv|System\.getenv|secrets|settings|config)[.(\[].*` + // settings
	`|(?:~|\.{0,2})(?:/[a-z_.-]+\d?)+/?|/(?:home|Users|run|etc|var|tmp|work)/.*` + // files
	`|(?i:(?:(?:the )?password )?(?:must |is required|is invalid|is too |can't be |cannot be )` + // validation messages
	`|this field |doit ).*)$`)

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
