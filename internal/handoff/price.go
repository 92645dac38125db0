package handoff

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/currency"
)

// A Price is what a proven result is thought to cost. The service sets the real charge.
type Price struct {
	Cents    int64
	Currency string // an ISO 4217 code
}

var (
	currencyOf = map[string]string{"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "$": "USD", "£": "GBP"}
	symbolOf   = map[string]string{"EUR": "€", "USD": "$", "GBP": "£"}

	priceParts   = regexp.MustCompile(`^(\D*)([\d.,']+?)(?:[.,](\d{1,2}|-))?([^\d.,]*)$`)
	wholeAmount  = regexp.MustCompile(`^(\d{1,9}|[1-9]\d{0,2}([.,']\d{3}){1,2})$`)
	oneSeparator = regexp.MustCompile(`^\d+[.,]\d{3}$`)

	errNoPrice = errors.New(`must be an amount, such as 99, "€99" or "99,50 EUR"`)
)

// ParsePrice reads an amount with a decimal point or comma, and a currency
// before or after it. With none, it is in the usual one.
func ParsePrice(text, usual string) (Price, error) {
	parts := priceParts.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(text), "")))
	if parts == nil {
		return Price{}, errNoPrice
	}
	whole, fraction := parts[2], parts[3]
	if fraction == "" && oneSeparator.MatchString(whole) {
		return Price{}, fmt.Errorf("%s could mean thousands or decimals; write it with no thousands separator "+
			"and at most two decimals", whole)
	}
	unit := parts[1] + parts[4]
	code, err := currency.ParseISO(cmp.Or(currencyOf[unit], unit, usual))
	if !wholeAmount.MatchString(whole) || err != nil {
		return Price{}, errNoPrice
	}
	digits := strings.NewReplacer(".", "", ",", "", "'", "").Replace(whole)
	hundredths := (strings.TrimPrefix(fraction, "-") + "00")[:2]
	cents, err := strconv.ParseInt(digits+hundredths, 10, 64)
	return Price{Cents: cents, Currency: code.String()}, err
}

// Times returns the price of n results.
func (p Price) Times(n int) Price { return Price{Cents: p.Cents * int64(n), Currency: p.Currency} }

// Amount returns the number alone, with two decimals.
func (p Price) Amount() string { return fmt.Sprintf("%d.%02d", p.Cents/100, p.Cents%100) }

// String returns the price for a person to read, such as €99 or 99.50 CHF.
func (p Price) String() string {
	amount := strings.TrimSuffix(p.Amount(), ".00")
	if symbol, known := symbolOf[p.Currency]; known {
		return symbol + amount
	}
	return amount + " " + p.Currency
}
