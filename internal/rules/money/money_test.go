package money

import (
	"encoding/json/v2"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEachValueHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"100": "100.00", "100.0": "100.00", "0100.000": "100.00", "0.1": "0.10", "-0.00": "0.00",
		"-1.2340": "-1.234", "0.000000000000000001": "0.000000000000000001", "9007199254740993": "9007199254740993.00",
	} {
		require.Equal(t, want, MustParse(text).String())
	}
	require.Equal(t, "0.00", Amount{}.Neg().String())
	require.Equal(t, "-1200.00", FromInt(-1200).String())
}

func TestOnlyPlainDecimalsParse(t *testing.T) {
	for _, text := range []string{
		"", "-", ".5", "5.", "+5", " 5", "1e3", "1,000", "1_000", "$5", "NaN", "Infinity", "0x10", "５", "1.2.3", "--1",
		strings.Repeat("9", MaxWholeDigits+1), "0." + strings.Repeat("1", MaxFractionDigits+1),
	} {
		_, err := Parse(text)
		require.Error(t, err, "%q", text)
	}
}

func TestJSONIsAStringAndANumberKeepsItsDigits(t *testing.T) {
	var amounts []Amount
	require.NoError(t, json.Unmarshal([]byte(`["5", 9007199254740993.1]`), &amounts))
	text, err := json.Marshal(amounts)
	require.NoError(t, err)
	require.Equal(t, `["5.00","9007199254740993.10"]`, string(text))
}

func TestArithmeticIsExact(t *testing.T) {
	decimal := rapid.StringMatching(`-?[0-9]{1,29}(\.[0-9]{1,18})?`)
	exact := func(text string) *big.Rat {
		value, _ := new(big.Rat).SetString(text)
		return value
	}
	rapid.Check(t, func(t *rapid.T) {
		x, y := decimal.Draw(t, "x"), decimal.Draw(t, "y")
		a, b := MustParse(x), MustParse(y)
		require.Zero(t, exact(a.Add(b).String()).Cmp(new(big.Rat).Add(exact(x), exact(y))))
		require.Zero(t, exact(a.Sub(b).String()).Cmp(new(big.Rat).Sub(exact(x), exact(y))))
		require.Equal(t, exact(x).Cmp(exact(y)), a.Cmp(b))
		require.Equal(t, MustParse(x).String(), a.Add(b).Sub(b).String())
		require.Zero(t, exact(a.String()).Cmp(exact(x)), "an operand is never changed")
	})
}
