package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// URL is a setting that is an HTTP URL. Parsed is nil if it is unset or bad.
type URL struct {
	Text   string
	Parsed *url.URL
}

// NewURL parses a setting's text.
func NewURL(text string) URL {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		parsed = nil
	}
	return URL{text, parsed}
}

type logFormat string

// Parse reads and checks every setting. Its errors name a setting, and quote only lengths of time.
func Parse(env Env) *Config {
	c := &Config{Env: env}
	env.fill(reflect.ValueOf(c).Elem())
	return c
}

func (e Env) fill(section reflect.Value) {
	sectionErr := section.FieldByName("Err").Addr().Interface().(*error)
	for field, value := range section.Fields() {
		name := field.Tag.Get("env")
		text := cmp.Or(e[name], field.Tag.Get("default"))
		if name == "" && value.Kind() == reflect.Struct {
			e.fill(value)
		} else if name != "" && text != "" {
			*sectionErr = errors.Join(*sectionErr, set(value.Addr().Interface(), name, text, field.Tag.Get("max")))
		}
	}
}

func set(field any, name, text, limit string) (err error) {
	bad := func(problem string) error { return errors.New(name + " " + problem) }
	switch field := field.(type) {
	case *string:
		*field = text
	case *int:
		*field, err = strconv.Atoi(strings.TrimSpace(text))
		if err != nil || *field < 1 {
			return bad("must be a whole number, 1 or more")
		}
	case *uint64:
		*field, err = strconv.ParseUint(text, 10, 53)
		if err != nil || *field == 0 {
			return bad("must be a whole number from 1")
		}
	case *float64:
		*field, err = strconv.ParseFloat(text, 64)
		if err != nil || *field < 0 || *field > 1 {
			return bad("must be the share of traces to keep, from 0 to 1")
		}
	case *time.Duration:
		if *field, err = ParseDuration(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if most, _ := time.ParseDuration(limit); most > 0 && *field > most {
			return bad("may be at most " + most.String())
		}
	case *[]time.Duration:
		parts := strings.Split(text, ",")
		*field = make([]time.Duration, len(parts))
		for i := 0; i < len(parts) && err == nil; i++ {
			err = set(&(*field)[i], name, parts[i], limit)
		}
	case *URL:
		*field = NewURL(text)
		if field.Parsed == nil {
			return bad("is not a URL that starts with http:// or https://")
		}
	case *map[string]string:
		*field = map[string]string{}
		for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			key, escaped, paired := strings.Cut(pair, "=")
			value, err := url.PathUnescape(strings.TrimSpace(escaped))
			if !paired || err != nil {
				return bad("must be a list such as name=value,other=value")
			}
			(*field)[strings.TrimSpace(key)] = value
		}
	case *slog.Level:
		if field.UnmarshalText([]byte(text)) != nil {
			return bad("must be debug, info, warn or error")
		}
	case *logFormat:
		*field = logFormat(strings.ToLower(text))
		if *field != "text" && *field != "json" {
			return bad("must be text or json")
		}
	default:
		return bad("has a type that cannot be parsed")
	}
	return err
}

// ParseDuration reads a positive length of time such as 90s or 1h; a plain number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	spelled := strings.TrimSpace(text)
	if _, err := strconv.Atoi(spelled); err == nil {
		spelled += "s"
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 3600, 90s, 15m or 24h", text)
	}
	return duration, nil
}

// Logger returns a log in the form that the settings ask for.
func (c *Config) Logger(to io.Writer) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: c.Log.Level}
	if c.Log.Format == "json" {
		return slog.New(slog.NewJSONHandler(to, options)), c.Log.Err
	}
	return slog.New(slog.NewTextHandler(to, options)), c.Log.Err
}
