package secrets

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// rule is the part of a gitleaks rule that finds a secret. Its allowlists are left
// out: they spare a scanner's user false alarms, and here a miss costs more.
type rule struct {
	Regex string
	// Keywords are in lower case. The rule is tried only on text that has one.
	Keywords []string
	// SecretGroup, if zero, is the first group that matched, or else the whole match.
	SecretGroup int
	// Entropy is what a secret must exceed, in bits for each character.
	Entropy float64

	compiled func() *regexp.Regexp
}

const (
	secretWords = `password|passwd|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key`
	// givenValue leaves out what a shell would expand, which is no secret and may be a command.
	givenValue = `(?:"([^"$\x60]+)"|'([^']+)'|([^\s"'$\x60&;,|<>(){}\[\]=\\-][^\s"'\x60&;|<>]*))`
)

var secretKeywords = []string{"passw", "passphrase", "secret", "token", "key"}

// ownRules add what a scanner of source code leaves out, such as a weak password or a key that is cut short.
var ownRules = []*rule{
	{Keywords: []string{"bylaw_key_"}, Regex: `bylaw_key_\w+`},
	{Keywords: []string{"-----begin"}, Regex: `-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----([\s\S]+?)(?:-----END|$)`},
	{Keywords: []string{"://"}, Regex: `://[^\s/:@]*:([^\s/$]+)@`},
	{Keywords: []string{"bearer"}, Regex: `(?i)bearer +([\w.~+/=-]{16,})`},
	{Keywords: []string{"authorization"}, Regex: `(?i)authorization["']?\s*[:=]\s*["']?(?:[a-z]+ +)?([\w.~+/=-]{8,})`},
	{Keywords: secretKeywords, Regex: `(?i)(?:` + secretWords + `)\\?["']? ?[:=] *` + givenValue},
	{Keywords: secretKeywords, Regex: `(?i)--[a-z-]*(?:` + secretWords + `) +` + givenValue},
}

// secretName matches a member or a flag whose whole value is a secret, however plain it looks.
var secretName = regexp.MustCompile(`(?i)(?:` + secretWords + `|authorization|cookie)$`)

// leadIn starts most of gitleaks' patterns. It only widens the match that gitleaks reports, and makes each search many times slower.
const leadIn = `[\w.-]{0,50}?`

type ruleSet struct {
	keywords *ahocorasick.Trie
	// byKeyword is in the order of the trie's patterns.
	byKeyword [][]*rule
}

var rules = sync.OnceValue(func() *ruleSet {
	var file struct{ Rules []*rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &file); err != nil {
		panic("the rules of gitleaks: " + err.Error())
	}
	set, keywords := &ruleSet{}, []string{"cookie"} // for secretName
	set.byKeyword = make([][]*rule, len(keywords))
	for _, r := range slices.Concat(ownRules, file.Rules) {
		if r.Regex == "" {
			continue // it goes by a file's name alone
		}
		r.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.ReplaceAll(r.Regex, leadIn, "")) })
		for _, keyword := range r.Keywords {
			keyword = strings.ToLower(keyword)
			if !slices.Contains(keywords, keyword) {
				keywords, set.byKeyword = append(keywords, keyword), append(set.byKeyword, nil)
			}
			at := slices.Index(keywords, keyword)
			set.byKeyword[at] = append(set.byKeyword[at], r)
		}
	}
	set.keywords = ahocorasick.NewTrieBuilder().AddStrings(keywords).Build()
	return set
})

// candidates returns the rules whose keywords the text has, and whether it has any keyword.
func (s *ruleSet) candidates(text string) (found []*rule, hasKeyword bool) {
	s.keywords.Walk([]byte(strings.ToLower(text)), func(_, _, keyword int64) bool {
		hasKeyword = true
		for _, r := range s.byKeyword[keyword] {
			if !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
		return true
	})
	return found, hasKeyword
}

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// find returns where the rules see secrets, in any order.
func find(text string) (spans []span) {
	candidates, _ := rules().candidates(text)
	for _, r := range candidates {
		for _, match := range r.compiled().FindAllStringSubmatchIndex(text, -1) {
			if found := r.secretIn(match); found.start < found.end && (r.Entropy == 0 || entropy(text[found.start:found.end]) > r.Entropy) {
				spans = append(spans, found)
			}
		}
	}
	return spans
}

func (r *rule) secretIn(match []int) span {
	for group := cmp.Or(r.SecretGroup, 1); 2*group < len(match); group++ {
		if match[2*group] < match[2*group+1] {
			return span{match[2*group], match[2*group+1]}
		}
	}
	return span{match[0], match[1]}
}

func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
