package gateway

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Identity is what a server is. It holds no secret, and rotating one leaves it as it is.
type Identity struct {
	Digest string `json:"digest"`
	// Place is the origin of the server's URL, or the name of its program.
	Place string `json:"place"`
	// Shown is the place with those arguments that are plainly no secret.
	Shown string `json:"shown"`
}

func (i *Identity) String() string { return i.Shown + " (sha256:" + i.Digest + ")" }

// address is the parts of a config that say which server it reaches.
type address struct {
	URL, Command, Dir string
	Args              []string
	// Origins are those of the URLs in a child's environment, each as name=origin.
	Origins []string
}

func (a address) digest() string {
	slices.Sort(a.Origins)
	// No part can hold a zero byte, as neither HTTP nor the kernel takes one.
	parts := slices.Concat([]string{a.URL, a.Command, a.Dir, strconv.Itoa(len(a.Args))}, a.Args, a.Origins)
	return canon.Hash([]byte(strings.Join(parts, "\x00")))
}

const mask = "*"

// Pins hold digests of what these patterns leave, so changing one withholds tools.
// What is not known for a secret stays in: at worst, a member is asked once too often.
const secretName = `(?:(?:[\w-]*(?:key|token|secret|password|passwd|passphrase|authorization|credentials?|cookie|signature|jwt|bearer)` +
	`|(?:[\w-]*[_-])?(?:pat|pass|pwd|auth|sig))s?)`

var (
	isSecretName = regexp.MustCompile(`(?i)^` + secretName + `$`)
	isSwitch     = regexp.MustCompile(`^--?(?:no|skip|disable|enable|use|with|without|require|allow)-`)
	// namedSecret finds name=value, "name": "value", Name: Bearer value and --name value.
	namedSecret = regexp.MustCompile(`(?i)((?:^|[\s?&;,={"'\\])(?:` + secretName + `[\\"']*\s*[=:]|-` + secretName + `\s)[\s\\"']*(?:(?:bearer|basic|token)\s+)?)[^\s&;"'\\]+`)
	userInfo    = regexp.MustCompile(`://[^/?#\s]*@`)
	urlOrigin   = regexp.MustCompile(`^[A-Za-z][\w+.:-]*://[^/?#;\s]*`)
	// plainArgument matches the name of a flag or of a scoped package.
	plainArgument = regexp.MustCompile(`^(?:--?[a-z][a-z-]*|@[a-z0-9-]+/[\w.@-]+)$`)
)

// takesSecret reports whether an argument is a flag such as --api-key, and no switch such as --no-auth.
func takesSecret(arg string) bool {
	return strings.HasPrefix(arg, "-") && isSecretName.MatchString(arg) && !isSwitch.MatchString(arg)
}

func withoutSecrets(text string) string {
	return namedSecret.ReplaceAllString(userInfo.ReplaceAllString(text, "://"), "${1}"+mask)
}

// originOf returns the scheme and host of a URL, or nothing for other text.
func originOf(text string) string {
	return urlOrigin.FindString(userInfo.ReplaceAllString(text, "://"))
}

// maskVariable hides the value of a variable that is named as a secret, but for where it points.
func maskVariable(name, value string) string {
	if !isSecretName.MatchString(name) {
		return value
	}
	return cmp.Or(originOf(value), mask)
}

func (c Config) identity() *Identity {
	if c.masked != nil {
		c = *c.masked
	}
	a := address{URL: withoutSecrets(c.URL), Command: withoutSecrets(c.Command), Dir: c.Dir}
	for i, arg := range c.Args {
		if i > 0 && takesSecret(c.Args[i-1]) && !strings.HasPrefix(arg, "--") {
			arg = cmp.Or(originOf(arg), mask)
		}
		a.Args = append(a.Args, withoutSecrets(arg))
	}
	for name, value := range c.Env {
		if origin := originOf(value); origin != "" && c.Command != "" {
			a.Origins = append(a.Origins, name+"="+origin)
		}
	}
	program, _, _ := strings.Cut(filepath.Base(a.Command), " ")
	place := printable.Line(cmp.Or(originOf(a.URL), program))
	return &Identity{Digest: a.digest(), Place: place, Shown: printable.Line(strings.Join(append([]string{place}, a.shownArgs()...), " "))}
}

func (a address) shownArgs() (shown []string) {
	for _, arg := range a.Args {
		if _, err := os.Stat(arg); err != nil && !plainArgument.MatchString(arg) {
			arg = cmp.Or(originOf(arg), "…")
		}
		shown = append(shown, arg)
	}
	return shown
}
