package gateway

import (
	"encoding/base64"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// secretWord is wider than isSecretName, as here a miss gives a secret away.
	secretWord = regexp.MustCompile(`(?i)key|token|secret|passw|credential|authorization|cookie`)
	// publicName is the name of a value that looks random, and that results quote by right.
	publicName = regexp.MustCompile(`(?i)(?:^|[_-])(?:ids?|address|sha|hash|commit|digest)$`)
	longWord   = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token)\s+`)
)

// credentials returns the values in the config that are, or look like, secrets.
// A path, a host or an id is not one: results that name those must stay whole.
func (c Config) credentials() []string {
	found := slices.Concat(credentialsIn("", c.URL), []string{c.OAuth.ClientSecret})
	for _, values := range []map[string]string{c.Env, c.Headers} {
		for name, value := range values {
			found = append(found, credentialsIn(name, value)...)
		}
	}
	for i, arg := range c.Args {
		var name string
		if flag, value, joined := strings.Cut(arg, "="); joined && !strings.ContainsAny(flag, ":/ ") {
			name, arg = flag, value
		} else if i > 0 && strings.HasPrefix(c.Args[i-1], "-") && !isSwitch.MatchString(c.Args[i-1]) && !strings.HasPrefix(arg, "--") {
			name = c.Args[i-1]
		}
		found = append(found, credentialsIn(name, arg)...)
	}
	return found
}

// credentialsIn returns the secrets of one value, which may be all of it.
func credentialsIn(name, value string) (found []string) {
	for _, match := range namedSecret.FindAllStringSubmatch(value, -1) {
		found = append(found, strings.TrimPrefix(match[0], match[1]))
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return append(found, credentialsInURL(address)...)
	}
	if scheme := authScheme.FindStringSubmatch(value); scheme != nil {
		value = strings.TrimPrefix(value, scheme[0])
		if pair, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme[1], "basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			found = append(found, password)
		}
		return append(found, value)
	}
	isPath := filepath.IsAbs(value) || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
	switch {
	case isPath && !looksRandom(value):
	case isSecretName.MatchString(name), secretWord.MatchString(name) && !isPath,
		looksRandom(value) && !isPath && !publicName.MatchString(name):
		found = append(found, value)
	}
	return found
}

func credentialsInURL(address *url.URL) (found []string) {
	if password, has := address.User.Password(); has {
		found = append(found, password, base64.StdEncoding.EncodeToString([]byte(address.User.Username()+":"+password)))
	}
	for name, values := range address.Query() {
		for _, value := range values {
			found = append(found, credentialsIn(name, value)...)
		}
	}
	for _, part := range append(strings.Split(address.Path, "/"), address.User.Username()) {
		if looksRandom(part) {
			found = append(found, part)
		}
	}
	return found
}

// looksRandom reports whether a text has a long run of letters mixed with digits.
func looksRandom(text string) bool {
	return slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool {
		return strings.ContainsAny(word, "0123456789") && strings.Trim(word, "0123456789") != ""
	})
}
