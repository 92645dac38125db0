package similar

import (
	"strings"
	"sync"
)

// A role is what a word does in a summary.
type role uint8

const (
	content   role = iota
	filler         // says nothing about which problem it is
	optional       // may be left out, but not replaced by another of its kind
	inverter       // turns word order around: "rejected by Stripe", "export of invoices"
	link           // opens a part of the sentence: "from …", "after …"
	negation       // "not"
	inability      // "cannot"
	outcome        // "returns"
	failure        // "fails"
	success        // "works"
)

// The lists are folded. English comes first, then French.
const (
	fillers = `a an the this that these those it its is are was were be been being am has have had having do does did doing
		will would can could should shall may might in on at with as and or so then there here
		i we our my you your they their them me s ve re ll d m still again now just always also even very really simply
		currently consistently constantly repeatedly anymore yet already please help need needs somehow too far way
		which what who why how where every each all any keep keeps kept keeping get gets got gotten getting seem seems seemed
		try tries tried trying attempting happen happens happening occur occurs occurring suddenly unexpectedly
		le la les l un une ce cet cette ces c il elle ils elles nous je j mon ma mes notre nos leur leurs son sa ses se
		est sont etait etaient ete etre ont avait avoir au aux en dans sur avec et ou donc que qu qui y
		fois encore toujours plus deja aussi tres trop chaque tous toutes tout toute peut peuvent
		systematiquement actuellement desormais`
	optionals = `issue problem bug http status code call calling request endpoint response result
		probleme souci statut appel requete reponse` //nolint:misspell // French
	inverters   = `by of for de du des par pour`
	negations   = `not no never dont doesnt isnt wont didnt none nothing neither ne n pas jamais aucun aucune rien`
	inabilities = `cannot cant unable impossible`
	outcomes    = `return respond answer give gave throw threw thrown yield produce come came
		renvoie renvoient renvoye retourne repond donne`
	failures  = `fail failure error broken break broke echoue echouent echec erreur`
	successes = `work succeed marche fonctionne`
	// links has one sense a line, named by its first word.
	links = `to into vers
		from depuis
		after once following since apres suite
		during while pendant
		when whenever if upon because due quand lorsque lorsqu lors si car
		but mais
		instead than lieu
		,`
	// synonyms has one meaning a line. It includes irregular forms.
	synonyms = `reject refuse deny denied decline rejete rejet rejette refus
		delete remove deletion removal
		create creation
		send sent
		write wrote written
		build built
		run ran
		lose lost
		take took taken
		find found
		show shown display
		start launch startup
		hang hung freeze froze frozen stuck stall
		slow sluggish slowly
		wrong incorrect
		missing absent lack
		empty blank
		duplicate twice
		expire expiry expiration
		refresh renew renewal
		verify verification check validate validation
		connect connection
		authenticate authentication auth
		deploy deployment
		configure configuration config
		production prod
		database db
		repository repo
		application app
		large big huge
		receive arrive
		rafraichi rafraichissement renouvele renouvellement
		envoi envoie envoyer envoye
		supprime supprimer suppression
		connecte connexion
		lent lente lenteur
		perdu perd perdent
		bloque fige`
	// compounds are written as one word or two.
	compounds = `time out:timeout,times out:timeout,timed out:timeout,timing out:timeout,log in:login,logging in:login,
		sign in:login,signing in:login,log out:logout,logging out:logout,sign out:logout,sign up:signup,signing up:signup,
		e mail:email,e mails:email,web hook:webhook,back up:backup,set up:setup,check out:checkout,start up:startup,
		show up:show,shows up:show,showing up:show,can not:cannot,could not:cannot,not able:cannot,
		every time:when,each time:when,no longer:not,stopped working:fails,stops working:fails,rather than:instead,comes back:returns,come back:returns,
		peut pas:cannot,arrive pas:cannot`
)

type entry struct {
	role role
	term string
}

// A lexicon has the small words as they are written, and the rest by stem.
type lexicon struct {
	written, stems map[string]entry
	compounds      map[[2]string]string
}

var words = sync.OnceValue(func() lexicon {
	x := lexicon{map[string]entry{}, map[string]entry{}, map[[2]string]string{}}
	for r, list := range map[role]string{filler: fillers, optional: optionals, inverter: inverters, negation: negations, inability: inabilities} {
		for w := range strings.FieldsSeq(list) {
			x.written[w] = entry{r, w}
			if r == optional && w != "http" {
				x.written[w+"s"] = entry{r, w}
			}
		}
	}
	for line := range strings.Lines(links) {
		for w := range strings.FieldsSeq(line) {
			x.written[w] = entry{link, strings.Fields(line)[0]}
		}
	}
	for r, list := range map[role]string{outcome: outcomes, failure: failures, success: successes} {
		for w := range strings.FieldsSeq(list) {
			x.stems[stem(w)] = entry{r, stem(list[:strings.IndexByte(list, ' ')])}
		}
	}
	for line := range strings.Lines(synonyms) {
		for w := range strings.FieldsSeq(line) {
			x.stems[stem(w)] = entry{content, stem(strings.Fields(line)[0])}
		}
	}
	for c := range strings.SplitSeq(compounds, ",") {
		pair, joined, _ := strings.Cut(strings.TrimSpace(c), ":")
		first, second, _ := strings.Cut(pair, " ")
		x.compounds[[2]string{first, second}] = joined
	}
	return x
})

// read returns the meaning of the first of tokens, and how many tokens it took.
func (x lexicon) read(tokens []token) (entry, int) {
	w, n := tokens[0].text, 1
	if tokens[0].class == path && len(w) > 1 {
		w = strings.TrimSuffix(w, "/")
	}
	if tokens[0].class != plain {
		return entry{content, w}, n
	}
	if len(tokens) > 1 {
		if joined, ok := x.compounds[[2]string{w, tokens[1].text}]; ok {
			w, n = joined, 2
		}
	}
	if e, ok := x.written[w]; ok {
		return e, n
	}
	w = stem(w)
	if e, ok := x.stems[w]; ok {
		return e, n
	}
	return entry{content, w}, n
}

// stem removes English and French endings of number, gender and tense. It needs
// no guess at the language, and leaves apart what a full stemmer would merge
// ("general" and "generate").
func stem(w string) string {
	cut := func(suffix string, keep int) bool {
		ok := len(w) >= len(suffix)+keep && strings.HasSuffix(w, suffix)
		if ok {
			w = w[:len(w)-len(suffix)]
		}
		return ok
	}
	if w != "https" && !strings.HasSuffix(w, "ss") && !strings.HasSuffix(w, "us") {
		cut("s", 3)
	}
	_ = cut("ing", 3) || cut("ed", 3) || cut("aient", 3) || cut("ait", 4) || cut("ee", 3) || cut("e", 3)
	switch n := len(w); {
	case n > 3 && w[n-1] == w[n-2] && w[n-1] >= 'a' && w[n-1] <= 'z':
		return w[:n-1] // stopped, stop
	case n > 3 && w[n-1] == 'i':
		return w[:n-1] + "y" // retries, retry
	}
	return w
}
