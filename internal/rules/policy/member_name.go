package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

var (
	memberPattern = regexp.MustCompile(`^[\pL0-9][\pL\pM0-9._@-]{0,63}$`)
	stackedMarks  = regexp.MustCompile(`\pM{5}`)
)

// mixableScripts are written together in Chinese, Japanese and Korean, and cannot pass for each other.
var mixableScripts = []string{"Latin", "Han", "Hiragana", "Katakana", "Hangul", "Bopomofo"}

// CheckMemberName says, for a person, why a name cannot be a member's.
func CheckMemberName(name string) error {
	switch {
	case !memberPattern.MatchString(name) || stackedMarks.MatchString(name) || strings.ContainsFunc(name, printable.Hidden):
		return errors.New("a member's name is up to 64 letters, digits and . _ @ -, with no spaces")
	case !norm.NFKC.IsNormalString(name):
		return errors.New("a member's name must be in plain letters: write it as " + printable.Line(norm.NFKC.String(name)))
	case mixesScripts(name):
		return errors.New("a member's name keeps to one script, as a mix can pass for another name")
	}
	return nil
}

func mixesScripts(name string) bool {
	if isASCII(name) {
		return false
	}
	var used []string
	for script, table := range unicode.Scripts {
		if script != "Common" && script != "Inherited" && strings.ContainsFunc(name, func(r rune) bool { return unicode.Is(table, r) }) {
			used = append(used, script)
		}
	}
	return len(used) > 1 && slices.ContainsFunc(used, func(script string) bool { return !slices.Contains(mixableScripts, script) })
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

// lookAlikes gives, for a Latin letter, the letters and digits that can pass for it in either case.
var lookAlikes = map[rune]string{
	'a': "аαɑ", 'b': "вьβ", 'c': "сϲᴄ", 'd': "ԁđ", 'e': "еε", 'g': "ɡց", 'h': "һнηհħ", 'i': "іιıɩӏl1ł", 'j': "јϳ", 'k': "кκ", 'm': "мμ",
	'n': "пո", 'o': "оοօøᴏ0", 'p': "рρ", 'q': "ԛ", 'r': "г", 's': "ѕꜱ", 't': "тτ", 'u': "υս", 'v': "νѵᴠ", 'w': "ԝѡωᴡ", 'x': "хχ", 'y': "уүγ", 'z': "ζᴢ",
}

// skeleton is the same for names that differ only in case, accents or look-alike letters.
func skeleton(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= '\u0300' && r <= '\u036f' {
			return -1
		}
		for latin, others := range lookAlikes {
			if strings.ContainsRune(others, r) {
				return latin
			}
		}
		return r
	}, norm.NFD.String(strings.ToLower(name)))
}

// NamesLookAlike reports whether a member could take one name for the other. Two in ASCII do only if they differ by case alone.
func NamesLookAlike(a, b string) bool {
	return strings.EqualFold(a, b) || !isASCII(a+b) && skeleton(a) == skeleton(b)
}
