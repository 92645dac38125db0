package handoff_test

import (
	"strings"
	"testing"

	"handoffd/internal/handoff"
)

func TestAPriceIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"99": "€99", "€99": "€99", " 99 € ": "€99", "99,50 EUR": "€99.50", "eur 99.5": "€99.50", "99,- euros": "€99",
		"0": "€0", "$120.00": "$120", "89 chf": "89 CHF", "1.200,50€": "€1200.50", "£1,200.50": "£1200.50",
		"1\u202f200 €": "€1200",
	} {
		price, err := handoff.ParsePrice(text, "EUR")
		if err != nil || price.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, price, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "an amount", "free": "an amount", "-99": "an amount", "€99 USD": "an amount", "9,9,9": "an amount",
		"99 VAT": "an amount",
		"1e99":   "an amount", "99999999999999999999": "an amount", "1,200": "thousands", "99.125": "thousands",
	} {
		price, err := handoff.ParsePrice(text, "EUR")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want an error with %q", text, price, err, want)
		}
	}
}
