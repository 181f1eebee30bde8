package console

import (
	"encoding/json/v2"
	"html"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

var ownTags = regexp.MustCompile(`</?(bdi|q|dt|dd|li|dl|ol|span|code|details|summary)( class="(tree|text)")?>|<mark>U\+[0-9A-F]+( ×\d+)?</mark>`)

func TestAnyTextStaysTextAndNoneOfItHides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("<>&\"'%s\n\r\u202e\u200b")))).Draw(t, "text")
		var visible string
		for at, r := range text {
			if !printable.Deceives(text, at, false) {
				visible += string(r)
			}
		}
		bare := ownTags.ReplaceAllString(string(line(text)), "")
		require.NotContains(t, bare, "<")
		require.Equal(t, visible, html.UnescapeString(bare))

		encoded, err := json.Marshal(map[string][]string{text: {text}})
		require.NoError(t, err)
		whole, err := tree(encoded)
		require.NoError(t, err)
		bare = ownTags.ReplaceAllString(string(whole+sentence("Pay %s to %s", text, govern.Quoted(text))), "")
		require.NotContains(t, bare, "<")
		require.False(t, strings.ContainsFunc(strings.NewReplacer("\r\n", "", "\n", "", "\t", "", "\ufe0f", "", "\u200d", "").Replace(bare), printable.Hidden))
	})
}

func TestATreeKeepsNumbersAndEmptyValues(t *testing.T) {
	whole, err := tree([]byte(`{"a":9007199254740993,"b":[],"c":{},"d":"","e":null,"f":[1.50]}`))
	require.NoError(t, err)
	require.Equal(t, `a9007199254740993b[]c{}d""enullf1.50`, ownTags.ReplaceAllString(string(whole), ""))
}

func TestDigitsAreGrouped(t *testing.T) {
	for plain, grouped := range map[string]string{"0.00": "0.00", "100": "100", "-100.5": "-100.5", "-1000": "-1,000", "1234567.0001": "1,234,567.0001"} {
		require.Equal(t, grouped, printable.GroupDigits(plain))
	}
}

func TestAnyReadingsFitTheirChart(t *testing.T) {
	values := rapid.OneOf(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), rapid.SampledFrom([]float64{0, math.MaxFloat64, -math.MaxFloat64}))
	rapid.Check(t, func(t *rapid.T) {
		metric := &work.Metric{Target: values.Draw(t, "target")}
		for _, value := range rapid.SliceOfN(values, 0, 13).Draw(t, "values") {
			metric.History = append(metric.History, work.Reading{Value: value})
		}
		drawn := drawChart(metric)
		for _, p := range drawn.Points {
			require.True(t, p.X >= 0 && p.X <= chartWidth && p.Y >= 0 && p.Y <= chartHeight, "%+v", p)
			require.True(t, p.Y == drawn.TargetY || p.Y < drawn.TargetY == (p.Value > metric.Target), "a higher value is drawn higher")
		}
	})
}

func TestOnlyDeceptiveCharactersAreMarked(t *testing.T) {
	for text, marks := range map[string]int{
		"all:\r\n\tgo build\r\n": 0, "❤\ufe0f 👩\u200d💻": 0, "safe\rrm -rf": 1, "a\u200db a\ufe0f": 2, "❤\ufe0f\ufe0f": 1, "\x1b[2J\u202e": 2,
	} {
		require.Equal(t, marks, strings.Count(string(lines(text)), "<mark>"), "%q", text)
	}
}

func TestAFoldLosesNothingAndTellsWhatItHides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\r\n", "é", strings.Repeat("ß", 101)}), 0, 80).Draw(t, "pieces"), "")
		head, rest := splitFold(text)
		require.Equal(t, text, head+rest)
		require.Less(t, len(head), 2*unfoldedBytes)
		require.NotContains(t, folded(text), "<mark>")
	})
	require.Contains(t, folded(strings.Repeat("a\n", 40)+"\u202e"), "29 more lines</bdi>, with <mark>hidden characters")
}

func TestNumbersHaveNoBinaryNoise(t *testing.T) {
	for value, want := range map[float64]string{0.30000000000000004: "0.3", 1234567.5: "1,234,567.5", 0: "0", 1e21: "1e+21"} {
		require.Equal(t, want, number(value))
	}
}
