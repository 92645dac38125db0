package main

import (
	"strings"
	"testing"
)

func TestRatiosAboveOneFavourHandoffd(t *testing.T) {
	picked, err := pick(" Parallel, status")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	medians := [][]float64{{median([]float64{9, 0.25, 0.1}), 1}, {median([]float64{7000, 5000}), 2000}}
	report(&table, options{other: []string{"other"}}, picked, medians)
	for _, want := range []string{"| 0.250 ms | 1.000 ms | 4.00x |", "| 6000 a second | 2000 a second | 3.00x |"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("no %q in\n%s", want, &table)
		}
	}
}

func TestAnUnknownRowIsNamed(t *testing.T) {
	if _, err := pick("start,stauts"); err == nil || !strings.Contains(err.Error(), `"stauts"`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRealAnswersAreTimed(t *testing.T) {
	for reply, ok := range map[string]bool{
		`{"result":{"content":[{"text":"handoff_id"}]}}`:                true,
		`{"result":{"content":[{"text":"handoff_id"}],"isError":true}}`: false,
		`{"result":{"content":[]}}`:                                     false,
		`{"error":{"message":"handoff_id"}}`:                            false,
		``:                                                              false,
	} {
		if err := verify(reply, "handoff_id"); (err == nil) != ok {
			t.Errorf("%s: got %v", reply, err)
		}
	}
}
