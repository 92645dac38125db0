package store

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
)

const (
	maxSearchWords = 64
	shortestPrefix = 3 // bytes
)

// index replaces a handoff's entry in the full-text index.
func (tx *Tx) index(h *handoff.Handoff) error {
	local, err := tx.Local(h.Num)
	if err != nil {
		return err
	}
	others := slices.Concat(
		[]string{string(h.Hint), string(local.Notes.Text), string(h.Verdict)},
		h.Criteria,
		local.Labels,
		[]string{string(config.ProjectName(h.Project))},
	)
	need := handoff.Fold(string(h.Summary))
	extra := handoff.Fold(strings.Join(others, "\n"))
	// The ref is not spelled, or a search for 401 would find h401.
	return tx.exec("INSERT OR REPLACE INTO search (rowid, account, need, extra, spelled) VALUES (?, ?, ?, ?, ?)",
		h.Num, h.Account, need, h.Ref()+"\n"+extra, spelled(need+"\n"+extra))
}

// phrases turns any text into FTS5 phrases, one for each word. Only letters and
// digits get through, so nothing in the text can act as query syntax.
func phrases(text string) []string {
	// An apostrophe parts words, so that "l'accès" finds "d'accès". The elided word is dropped.
	parted := strings.NewReplacer("'", "' ", "’", "' ").Replace(text)
	var all []string
	for word := range strings.FieldsSeq(parted) {
		parts := strings.FieldsFunc(handoff.Fold(word), isSeparator)
		elided := len(word) <= 3 && strings.HasSuffix(word, "'") && word != strings.TrimSpace(text)
		if len(parts) > 0 && !elided && len(all) < maxSearchWords {
			all = append(all, `"`+strings.Join(parts, " ")+`"`)
		}
	}
	return all
}

func isSeparator(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }

// wordQuery matches a phrase with any ending, as it is spelled, and as the start
// of a longer word unless it is short or ends in a digit (h1 is not h12).
func wordQuery(phrase string) string {
	word := strings.Trim(phrase, `"`)
	literal := `"` + spelled(word) + `"`
	last, _ := utf8.DecodeLastRuneInString(word)
	if len(word) >= shortestPrefix && !unicode.IsDigit(last) {
		literal += "*"
	}
	return "({need extra}: " + phrase + " OR spelled: " + literal + ")"
}

// textQuery is the FTS5 query for every word of text. It is empty if text has none.
func textQuery(text string) string {
	var words []string
	for _, phrase := range phrases(text) {
		words = append(words, wordQuery(phrase))
	}
	return strings.Join(words, " AND ")
}

// addSearch selects the handoffs that hold every word of text, or whose id it is, unless text is empty.
func (w *conditions) addSearch(text string) {
	const found = "id IN (SELECT rowid FROM search WHERE search MATCH ? " +
		"UNION ALL SELECT id FROM handoffs WHERE handoff_id = ?)"
	query := textQuery(text)
	w.add(text != "" && query == "", "false")
	w.add(query != "", found, query, strings.TrimSpace(text))
}

// Mentioning returns the account's newest handoffs whose summaries hold each of words, up to perWord for each,
// newest first.
func (tx *Tx) Mentioning(account string, words []string, perWord int) ([]handoff.Handoff, error) {
	return tx.handoffs(`WHERE id IN (SELECT mention.value FROM json_each(?1) word, json_each((
		SELECT json_group_array(id) FROM (SELECT id FROM search CROSS JOIN handoffs h ON id = search.rowid
		WHERE search MATCH 'need: ' || word.value AND h.account = ?2 ORDER BY search.rowid DESC LIMIT ?3))) mention)
		ORDER BY id DESC`, new(list(phrases(strings.Join(words, " ")))), account, perWord)
}

// spelled returns folded text as the index's column "spelled" holds it.
//
// The other columns hold stems, in which the start of a word is often not found: "deploy"
// becomes "deploi", and "authenti" is longer than "authent". A table has only one
// tokenizer, so this column has a to z in their full-width forms, which the stemmer leaves alone.
//
// It also parts what is written without a space: numbers from letters ("401로", "HTTP401"),
// Latin letters from others, and the syllables of Korean and Burmese.
func spelled(folded string) string {
	var b strings.Builder
	last := noLetter
	for _, r := range folded {
		class := classOf(r)
		if class != noLetter && last != noLetter && (class != last || class == syllable) {
			b.WriteByte(' ')
		}
		last = class
		if 'a' <= r && r <= 'z' {
			r += 'ａ' - 'a'
		}
		b.WriteRune(r)
	}
	return b.String()
}

type letterClass int

const (
	noLetter letterClass = iota
	digit
	latin
	syllable
	otherLetter
)

func classOf(r rune) letterClass {
	switch {
	case unicode.IsDigit(r):
		return digit
	case !unicode.IsLetter(r):
		return noLetter
	case r <= unicode.MaxASCII || unicode.Is(unicode.Latin, r):
		return latin
	case unicode.In(r, unicode.Hangul, unicode.Myanmar):
		return syllable
	}
	return otherLetter
}
