package clientconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat edits whole tables, which is all that a server's entry takes.
type tomlFormat struct{}

func (tomlFormat) decode(text []byte) (jsontext.Value, error) {
	file := map[string]any{}
	if err := toml.Unmarshal(text, &file); err != nil {
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := fault.Position()
			return nil, fmt.Errorf("it is not valid TOML at line %d, column %d", line, column)
		}
		return nil, errors.New("it is not valid TOML: a key or table is given twice")
	}
	value, err := encode(file)
	if err != nil {
		return nil, errors.New("it has a value that is not text or a finite number")
	}
	return value, nil
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func tomlKey(path ...string) string {
	names := slices.Clone(path)
	for i, name := range names {
		if !bareKey.MatchString(name) {
			quoted, _ := jsontext.AppendQuote(nil, name) // it was read as valid text
			names[i] = string(quoted)
		}
	}
	return strings.Join(names, ".")
}

// tomlPairs spells an object's members in their order. JSON's scalars are also TOML's.
func tomlPairs(object jsontext.Value) (pairs []string) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		name, _ := decoder.ReadToken()
		key := tomlKey(name.String())
		var value jsontext.Value
		value, err = decoder.ReadValue()
		pairs = append(pairs, key+" = "+tomlValue(value.Clone()))
	}
	return pairs
}

func tomlValue(value jsontext.Value) string {
	switch value.Kind() {
	case '{':
		return "{ " + strings.Join(tomlPairs(value), ", ") + " }"
	case '[':
		var spelled []string
		for _, item := range items(value) {
			spelled = append(spelled, tomlValue(item))
		}
		return "[" + strings.Join(spelled, ", ") + "]"
	}
	return string(value)
}

func (tomlFormat) spell(path []string, value jsontext.Value) (string, error) {
	if value.Kind() != '{' && len(path) == 1 { // it must be put before any table
		return tomlKey(path...) + " = " + tomlValue(value) + "\n", nil
	} else if value.Kind() != '{' {
		return "", fmt.Errorf("%s is not a table", tomlKey(path...))
	}
	return "[" + tomlKey(path...) + "]\n" + strings.Join(tomlPairs(value), "\n") + "\n", nil
}

func (f tomlFormat) put(text []byte, path []string, part string) ([]byte, error) {
	rest, _, _ := cutLines(text, path)
	if rest = bytes.TrimRight(rest, blanks); len(rest) > 0 {
		rest = append(rest, "\n\n"...)
	}
	return append(rest, part...), nil
}

func (f tomlFormat) cut(text []byte, path []string) ([]byte, string, error) {
	rest, part, standsAlone := cutLines(text, path)
	if part == "" {
		return nil, "", fmt.Errorf("%s is inside an inline table, which bylaw cannot edit", tomlKey(path...))
	}
	if standsAlone {
		return rest, part, nil
	}
	file, err := f.decode(text)
	if err == nil {
		part, err = f.spell(path, lookUp(file, path...))
	}
	return rest, part, err
}

// cutLines takes out the lines that define anything under a path. A comment on a line of its own stays.
// standsAlone is false if some of those lines have their meaning from a table outside the path.
func cutLines(text []byte, path []string) (rest []byte, part string, standsAlone bool) {
	under := func(key []string) bool { return len(key) >= len(path) && slices.Equal(key[:len(path)], path) }
	var parser unstable.Parser
	var table []string
	copied, standsAlone := 0, true
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		var key []string
		span := expression.Raw
		for names := expression.Key(); names.Next(); {
			key = append(key, string(names.Node().Data))
			if expression.Kind != unstable.KeyValue {
				span = names.Node().Raw
			}
		}
		if expression.Kind == unstable.KeyValue {
			key = slices.Concat(table, key)
		} else {
			table = key
		}
		if !under(key) {
			continue
		}
		standsAlone = standsAlone && under(table)
		start, end := bytes.LastIndexByte(text[:span.Offset], '\n')+1, int(span.Offset+span.Length)
		tail, _, _ := bytes.Cut(text[end:], []byte("\n"))
		end += len(tail)
		part += string(text[start:end]) + "\n"
		if before := text[copied:start]; len(bytes.TrimSpace(before)) > 0 {
			rest = append(rest, before...)
		}
		copied = min(end+1, len(text))
	}
	return append(rest, text[copied:]...), part, standsAlone
}
