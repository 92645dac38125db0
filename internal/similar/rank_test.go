package similar_test

import (
	"slices"
	"testing"

	"handoffd/internal/similar"
)

func TestNeedsThatCannotBeRuledOutComeClosestFirst(t *testing.T) {
	const summary = "Stripe webhook signature mismatch"
	same := similar.Candidate{Num: 1, Summary: summary}
	near := similar.Candidate{Num: 2, Summary: "Stripe webhook timeout"}
	far := similar.Candidate{Num: 3, Summary: "Stripe refund currency rounding"}
	unrelated := similar.Candidate{Num: 4, Summary: "Postgres vacuum deadlock"}
	erased := similar.Candidate{Num: 5}
	alsoNear := similar.Candidate{Num: 7, Summary: near.Summary}
	for _, test := range []struct {
		name       string
		candidates []similar.Candidate
		want       []int64
	}{
		{"no shared word", []similar.Candidate{unrelated}, nil},
		{"by likeness", []similar.Candidate{far, unrelated, same, near}, []int64{1, 2, 3}},
		{"no text to compare", []similar.Candidate{erased, far}, []int64{3, 5}},
		{"ties keep their order", []similar.Candidate{alsoNear, near}, []int64{7, 2}},
	} {
		var got []int64
		for _, match := range similar.NotRuledOut(summary, test.candidates) {
			got = append(got, match.Num)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}
