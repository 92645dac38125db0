package store

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/project"
	"handoffd/internal/similar"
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
		[]string{string(project.Name(h.Project))},
	)
	need := similar.Fold(string(h.Summary))
	extra := similar.Fold(strings.Join(others, "\n"))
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
		parts := strings.FieldsFunc(similar.Fold(word), isSeparator)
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

// A Summary is a handoff's number and gap_summary.
type Summary struct {
	Num  int64
	Text null.Text
}

// Mentioning returns the account's newest summaries that hold each of words,
// up to perWord for each, newest first. A rare word thus reaches far back.
func (tx *Tx) Mentioning(account string, words []string, perWord int) ([]Summary, error) {
	const query = `SELECT id, gap_summary FROM search CROSS JOIN handoffs h ON id = search.rowid
WHERE search MATCH ? AND h.account = ? ORDER BY search.rowid DESC LIMIT ?`
	fields := func(s *Summary) []any { return []any{&s.Num, &s.Text} }
	var all []Summary
	for _, word := range phrases(strings.Join(words, " ")) {
		found, err := collect(tx, fields, query, "need: "+word, account, perWord)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b Summary) int { return cmp.Compare(b.Num, a.Num) })
	return slices.Compact(all), nil
}
