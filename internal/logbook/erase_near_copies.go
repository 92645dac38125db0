package logbook

import (
	"slices"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

const (
	runLength     = 8 // characters
	excerptLength = 80
)

// A NearCopy is an event that shares much of an erased text.
type NearCopy struct {
	Seq     int64     `json:"seq"`
	Action  null.Text `json:"action"`
	Outcome null.Text `json:"outcome"`
	Excerpt string    `json:"excerpt" desc:"The start of the text that it shares"`
}

// SeqsOf returns the seqs of the events.
func SeqsOf(copies []NearCopy) []int64 {
	seqs := make([]int64, len(copies))
	for i, c := range copies {
		seqs[i] = c.Seq
	}
	return seqs
}

// passages finds copies of some texts that were edited, cut or added to. It compares runs of characters
// and not words, so that a text which is only on the same subject is no copy, in any script.
type passages struct {
	texts []string
	sizes []int            // how many different runs each text has
	byRun map[string][]int // the indexes of the texts that have a run
}

func (p *passages) add(text string) {
	runs := runsOf(text)
	if len(runs) == 0 || slices.Contains(p.texts, text) {
		return
	}
	if p.byRun == nil {
		p.byRun = map[string][]int{}
	}
	for run := range runs {
		p.byRun[run] = append(p.byRun[run], len(p.texts))
	}
	p.texts = append(p.texts, text)
	p.sizes = append(p.sizes, len(runs))
}

// copyIn returns the first string in doc that is a near copy of one of the texts, or "".
// Of two near copies, the shorter has at least half of its runs in the longer.
func (p *passages) copyIn(doc gjson.Result) string {
	for _, text := range prose(doc) {
		runs := runsOf(text)
		shared := map[int]int{}
		for run := range runs {
			for _, i := range p.byRun[run] {
				shared[i]++
			}
		}
		for i, count := range shared {
			if 2*count >= min(len(runs), p.sizes[i]) {
				return text
			}
		}
	}
	return ""
}

// runsOf returns the runs of a text, or none if it is too short to be anybody's own.
func runsOf(text string) map[string]bool {
	letters := []rune(normalize(text))
	if len(letters) < distinctiveLength {
		return nil
	}
	runs := make(map[string]bool, len(letters))
	for end := runLength; end <= len(letters); end++ {
		runs[string(letters[end-runLength:end])] = true
	}
	return runs
}

// prose returns the long texts among the values in doc, but for paths, which unrelated events have in common.
func prose(doc gjson.Result) []string {
	var texts []string
	for _, s := range longStrings(doc) {
		if s.member != "" && audit.IsText(s.member) && s.member != "project" {
			texts = append(texts, s.text)
		}
	}
	return texts
}

type jsonString struct {
	member string // the member whose value holds the text, or "" if the text is a member's name
	text   string
}

// longStrings returns the strings, at any depth of doc, that are long enough to be somebody's own.
func longStrings(doc gjson.Result) []jsonString {
	var found []jsonString
	rawjson.Rewrite(nil, "", doc, func(member, text string) string {
		if len(text) >= distinctiveLength {
			found = append(found, jsonString{member: member, text: text})
		}
		return text
	})
	return found
}
