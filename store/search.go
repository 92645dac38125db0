package store

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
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
		[]string{string(h.Hint), string(local.Notes), string(h.Verdict)},
		h.Criteria,
		local.Labels,
		[]string{string(handoff.ProjectName(h.Project))},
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

// matches returns the numbers of the account's newest handoffs below before (if
// not 0) that match an FTS5 query.
func (tx *Tx) matches(account, query string, before int64, limit int) ([]int64, error) {
	const newest = "SELECT rowid FROM search WHERE search MATCH ?1 AND rowid < ?2 ORDER BY rowid DESC LIMIT ?3"
	before = cmp.Or(before, math.MaxInt64)
	if account == "" {
		return collect(tx, alone[int64], newest, query, before, limit)
	}
	// Naming the account in the query is slow when it has most handoffs. But then a
	// slightly larger sample of everyone's matches holds enough of its own.
	const withOwner = "SELECT m.rowid, account = ?4 FROM (" + newest + ") m " +
		"CROSS JOIN handoffs ON id = m.rowid ORDER BY 1 DESC"
	type match struct {
		num   int64
		isOwn bool
	}
	fields := func(m *match) []any { return []any{&m.num, &m.isOwn} }
	sampleSize := limit + limit/4 + 1
	sample, err := collect(tx, fields, withOwner, query, before, sampleSize, account)
	if err != nil {
		return nil, err
	}
	var own []int64
	for _, m := range sample {
		if m.isOwn && len(own) < limit {
			own = append(own, m.num)
		}
	}
	if len(own) == limit || len(sample) < sampleSize {
		return own, nil
	}
	return collect(tx, alone[int64], newest, query+` AND account: "`+account+`"`, before, limit)
}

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

// addSearch selects the handoffs that Search would find, unless text is empty.
func (w *conditions) addSearch(text string) {
	const found = "id IN (SELECT rowid FROM search WHERE search MATCH ? " +
		"UNION ALL SELECT id FROM handoffs WHERE handoff_id = ?)"
	query := textQuery(text)
	w.add(text != "" && query == "", "false")
	w.add(query != "", found, query, strings.TrimSpace(text))
}

// Search returns the newest handoffs below before (if not 0) that hold every word
// of text, or whose id it is. Whether one is found depends on no other.
func (tx *Tx) Search(account, text string, before int64, limit int) ([]handoff.Handoff, error) {
	query := textQuery(text)
	if query == "" {
		return nil, nil
	}
	found, err := tx.matches(account, query, before, limit)
	if err != nil {
		return nil, err
	}
	id := strings.ToLower(strings.TrimSpace(text))
	if uuid.Validate(id) == nil { // a service id is not in the index
		h, err := tx.Find(account, id)
		if err != nil {
			return nil, err
		}
		if h != nil && (before == 0 || h.Num < before) && !slices.Contains(found, h.Num) {
			found = append(found, h.Num)
			slices.Sort(found)
			slices.Reverse(found)
			found = found[:min(len(found), limit)]
		}
	}
	var all []handoff.Handoff
	for _, num := range found {
		h, err := tx.Handoff(num)
		if err != nil {
			return nil, err
		}
		if belongsTo(h, account) {
			all = append(all, *h)
		}
	}
	return all, nil
}

// A Summary is a handoff's number and gap_summary.
type Summary struct {
	Num  int64
	Text null.Text
}

// Mentioning returns the account's newest summaries that hold each of words,
// up to perWord for each, newest first. A rare word thus reaches far back.
func (tx *Tx) Mentioning(account string, words []string, perWord int) ([]Summary, error) {
	nums := []int64{}
	for _, word := range phrases(strings.Join(words, " ")) {
		found, err := tx.matches(account, "need: "+word, 0, perWord)
		if err != nil {
			return nil, err
		}
		nums = append(nums, found...)
	}
	list, _ := rawjson.Marshal(nums) // numbers always marshal
	const query = `SELECT id, gap_summary FROM handoffs
		WHERE id IN (SELECT value FROM json_each(?)) AND +account = ? ORDER BY id DESC`
	return collect(tx, func(s *Summary) []any { return []any{&s.Num, &s.Text} }, query, string(list), account)
}
