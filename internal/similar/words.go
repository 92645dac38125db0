package similar

import (
	"strings"
	"sync"
)

// A role is what a word does in a summary.
type role uint8

const (
	content  role = iota
	filler        // says nothing about which problem it is
	negation      // turns the sense around
	link          // a direction, such as "from"; it matters only when two things trade places
	symptom       // says only that something happens or goes wrong
	exact         // a path, number, code, method or identifier
)

// The lists are folded. English comes first, then French.
const (
	fillers = `a an the this that these those it its is are was were be been being am has have had having do does did doing
		will would can could should shall may might of in on at by for with as and or but so then than there here
		i we our my us you your they their them me s ve re ll d m still again now just always also even very really simply
		currently consistently constantly repeatedly anymore more longer yet already please help need needs somehow
		when while whenever once after during upon if because since due following which what who why how where
		every each all any some keep keeps kept keeping get gets got gotten getting seem seems seemed appear appears
		try tries tried trying attempt attempts attempting happen happens happening occur occurs occurring
		issue problem bug http status code up
		le la les l un une des du de ce cet cette ces c il elle ils elles nous je j mon ma mes notre nos leur leurs sa ses se
		est sont etait etaient ete etre ont avait avoir au aux en dans sur par pour avec et ou mais donc que qu qui y
		quand lorsque lorsqu lors pendant apres fois si car encore toujours plus deja aussi tres chaque tous toutes tout toute
		peut peuvent probleme souci statut systematiquement actuellement moment suite`
	negations = `not no never cannot cant dont doesnt isnt wont didnt unable without none nothing neither
		ne n pas jamais aucun aucune sans rien impossible`
	links    = `to from into vers depuis`
	symptoms = `fail failure error broken break broke work succeed return respond response answer reply give gave throw threw thrown
		yield produce cause result call request endpoint come came back
		echoue echouent echec erreur marche fonctionne renvoie renvoient renvoye retourne repond reponse donne appel requete`
	// failures are the symptoms that say a thing does not work.
	failures = `fail failure error broken break broke echoue echouent echec erreur`
	// successes say that it does.
	successes = `work succeed marche fonctionne`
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
		supprime suppression
		connecte connexion`
	// compounds are written as one word or two.
	compounds = `time out:timeout,times out:timeout,timed out:timeout,timing out:timeout,log in:login,logging in:login,
		sign in:login,signing in:login,log out:logout,logging out:logout,sign out:logout,sign up:signup,signing up:signup,
		e mail:email,web hook:webhook,back up:backup,set up:setup,check out:checkout,scale up:upscale,scaling up:upscale`
)

type entry struct {
	role role
	term string
}

// lexicon has fillers, negations and links as written, and the rest by stem.
type lexicon struct {
	written, stems map[string]entry
	compounds      map[[2]string]string
}

// Terms that stand for every way to say that a thing fails, or works.
const failure, success = "fail", "work"

var words = sync.OnceValue(func() lexicon {
	x := lexicon{map[string]entry{}, map[string]entry{}, map[[2]string]string{}}
	for r, list := range map[role]string{filler: fillers, negation: negations, link: links} {
		for w := range strings.FieldsSeq(list) {
			x.written[w] = entry{r, w}
		}
	}
	add := func(list string, e entry) {
		for w := range strings.FieldsSeq(list) {
			x.stems[stem(w)] = e
		}
	}
	add(symptoms, entry{role: symptom})
	add(failures, entry{symptom, failure})
	add(successes, entry{symptom, success})
	for line := range strings.Lines(synonyms) {
		add(line, entry{content, stem(strings.Fields(line)[0])})
	}
	for c := range strings.SplitSeq(compounds, ",") {
		pair, joined, _ := strings.Cut(strings.TrimSpace(c), ":")
		first, second, _ := strings.Cut(pair, " ")
		x.compounds[[2]string{first, second}] = joined
	}
	return x
})

func (x lexicon) lookup(w string) entry {
	if e, ok := x.written[w]; ok {
		return e
	}
	w = stem(w)
	if e, ok := x.stems[w]; ok {
		return e
	}
	return entry{content, w}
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
	if !strings.HasSuffix(w, "ss") && !strings.HasSuffix(w, "us") {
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
