// Package money holds exact decimal amounts. No amount is ever a float.
package money

import (
	"database/sql/driver"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// The most digits that Parse takes on each side of the point.
const (
	MaxWholeDigits    = 30
	MaxFractionDigits = 18
)

var (
	errNotDecimal = errors.New(`must be a plain decimal such as "1250.00", with no symbol, separator or exponent`)
	errTooLong    = fmt.Errorf("must have at most %d digits before the point and %d after it", MaxWholeDigits, MaxFractionDigits)

	currencyPattern = regexp.MustCompile(`^[A-Z][A-Z0-9-]{1,23}$`)
)

// Amount is an immutable exact decimal. Its zero value is zero.
type Amount struct {
	value apd.Decimal // reduced, and never written after construction
}

// Parse reads a plain decimal: an optional minus, digits, and optional decimals.
func Parse(text string) (Amount, error) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if !allDigits(whole) || hasPoint && !allDigits(fraction) {
		return Amount{}, errNotDecimal
	}
	if len(whole) > MaxWholeDigits || len(fraction) > MaxFractionDigits {
		return Amount{}, errTooLong
	}
	var value apd.Decimal
	if _, _, err := value.SetString(text); err != nil {
		return Amount{}, errNotDecimal
	}
	return reduced(&value), nil
}

// MustParse is Parse for amounts written in the source. It panics on an error.
func MustParse(text string) Amount {
	amount, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("money: %q %v", text, err))
	}
	return amount
}

// FromInt returns n whole units.
func FromInt(n int64) Amount { return reduced(apd.New(n, 0)) }

// CheckCurrency refuses anything but a code such as USD or TEST-CREDITS.
func CheckCurrency(code string) error {
	if !currencyPattern.MatchString(code) {
		return errors.New(`must be a currency code in capitals, such as "USD"`)
	}
	return nil
}

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func reduced(value *apd.Decimal) Amount {
	var a Amount
	if !value.IsZero() {
		a.value.Reduce(value)
	}
	return a
}

// Add returns a + b.
func (a Amount) Add(b Amount) Amount {
	var sum apd.Decimal
	// BaseContext never rounds, and fails only on exponents far beyond what Parse admits.
	if _, err := apd.BaseContext.Add(&sum, &a.value, &b.value); err != nil {
		panic("money: " + err.Error())
	}
	return reduced(&sum)
}

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount { return a.Add(b.Neg()) }

// Neg returns -a.
func (a Amount) Neg() Amount { return reduced(new(apd.Decimal).Neg(&a.value)) }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int { return a.value.Cmp(&b.value) }

// Sign returns -1, 0 or 1 as a is negative, zero or positive.
func (a Amount) Sign() int { return a.value.Sign() }

// IsZero reports whether a is zero.
func (a Amount) IsZero() bool { return a.value.IsZero() }

// String returns the amount's one spelling: two decimals, or as many more as it needs.
func (a Amount) String() string {
	text := a.value.Text('f')
	switch {
	case a.value.Exponent >= 0:
		return text + ".00"
	case a.value.Exponent == -1:
		return text + "0"
	}
	return text
}

// MarshalText makes an amount a string in JSON.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText is Parse.
func (a *Amount) UnmarshalText(text []byte) (err error) {
	*a, err = Parse(string(text))
	return err
}

// UnmarshalJSON reads a string, or a number from its literal text.
func (a *Amount) UnmarshalJSON(text []byte) error {
	if unquoted, err := jsontext.AppendUnquote(nil, text); err == nil {
		text = unquoted
	}
	return a.UnmarshalText(text)
}

// Value writes an amount to an SQL numeric.
func (a Amount) Value() (driver.Value, error) { return a.String(), nil }

// Scan reads an amount from an SQL numeric.
func (a *Amount) Scan(source any) error {
	var value apd.Decimal
	if err := value.Scan(source); err != nil {
		return err
	}
	if value.Form != apd.Finite {
		return errNotDecimal
	}
	*a = reduced(&value)
	return nil
}
