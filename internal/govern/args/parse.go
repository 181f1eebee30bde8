// Package args reads a tool call's arguments once, strictly, into typed inputs,
// and describes those inputs as JSON Schema.
package args

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// MaxDepth is how deeply arguments may nest, their own object included.
const MaxDepth = 32

// whitespace is all that JSON counts as such.
const whitespace = " \t\r\n"

// Error is a fault in the arguments. It never repeats a value, which may be a secret.
type Error struct {
	Path    []string // names and indexes, from the outside in
	Problem string
}

func (e *Error) Error() string {
	if len(e.Path) == 0 {
		return "arguments: " + e.Problem
	}
	return fmt.Sprintf("%.200s: %s", strings.Join(e.Path, "."), e.Problem)
}

func problem(format string, values ...any) *Error {
	return &Error{Problem: fmt.Sprintf(format, values...)}
}

func (e *Error) within(step string) *Error {
	e.Path = slices.Insert(e.Path, 0, step)
	return e
}

// Object is a call's arguments, known to have one reading.
type Object struct {
	members []member
	integers
}

// integers says how a text's integers that no float holds are treated, such as 725000000000000001.
type integers struct {
	// allowsWide keeps them digit for digit.
	allowsWide bool
	// wideIn names the top-level members that have one.
	wideIn []string
}

// WithWideIntegers names the members that have an integer which no float holds.
func (o *Object) WithWideIntegers() []string { return o.wideIn }

// admit reports whether a number in a member can be written canonically without changing its value.
func (i *integers) admit(member string, literal []byte) bool {
	if survivesFloat(literal) {
		return true
	}
	if !i.allowsWide || bytes.ContainsAny(literal, ".eE") {
		return false
	}
	i.wideIn = append(i.wideIn, member)
	return true
}

// member is a name and its text. A list's items have no name.
type member struct {
	name  string
	value jsontext.Value
}

// Parse checks a call's arguments. Nothing or null means {}, and an object sent
// as a JSON string is accepted. The result refers to raw.
func Parse(raw []byte) (*Object, error) { return parse(raw, integers{}) }

// ParseWide is Parse for arguments that go to another program, whose integers may have any number of digits.
func ParseWide(raw []byte) (*Object, error) { return parse(raw, integers{allowsWide: true}) }

func parse(raw []byte, numbers integers) (*Object, error) {
	value := jsontext.Value(bytes.Trim(raw, whitespace))
	if len(value) == 0 || string(value) == "null" {
		return &Object{}, nil
	}
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		value = text
	}
	if value.Kind() != '{' {
		return nil, problem("must be an object")
	}
	members, err := numbers.scan(value, MaxDepth)
	if err != nil {
		return nil, err
	}
	return &Object{members, numbers}, nil
}

// Take removes a top-level member and returns its text.
func (o *Object) Take(name string) (jsontext.Value, bool) {
	for i, m := range o.members {
		if m.name == name {
			o.members = slices.Delete(o.members, i, i+1)
			return m.value, true
		}
	}
	return nil, false
}

// Canonical returns the members not yet taken, as RFC 8785 text, but for wide integers.
func (o *Object) Canonical() jsontext.Value {
	text := []byte{'{'}
	for _, m := range o.members {
		text = append(appendName(text, m.name), m.value...)
	}
	return o.canonical(append(text, '}'))
}

// canonical rewrites, in place, text that scan has passed.
func (i integers) canonical(text jsontext.Value) jsontext.Value {
	var options []jsontext.Options
	if i.wideIn != nil {
		options = append(options, jsontext.CanonicalizeRawInts(false))
	}
	if err := text.Canonicalize(options...); err != nil {
		panic("args: checked JSON is invalid: " + err.Error())
	}
	return text
}

// appendName starts a member of the object that text leaves open.
func appendName(text []byte, name string) []byte {
	if text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	text, _ = jsontext.AppendQuote(text, name)
	return append(text, ':')
}

type scanner struct {
	input   bytes.Buffer // the decoder reads one of these without copying
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// walk calls visit for each member or item of an object or list, and refuses
// any text that two readers could take differently.
func (i *integers) walk(text []byte, maxDepth int, visit func(member) *Error) *Error {
	s := scanners.Get().(*scanner)
	s.input = *bytes.NewBuffer(text)
	decoder := &s.decoder
	decoder.Reset(&s.input)
	defer func() {
		s.input = bytes.Buffer{}
		decoder.Reset(&s.input)
		scanners.Put(s)
	}()

	var name string
	var start int64
	for {
		before := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return syntaxError(err)
		}
		end, depth := decoder.InputOffset(), decoder.StackDepth()
		switch {
		case depth > maxDepth:
			return problemAt(decoder.StackPointer(), fmt.Sprintf("is nested more than %d levels deep", MaxDepth))
		case token.Kind() == '0' && !i.admit(name, trimSeparators(text[before:end])):
			return problemAt(decoder.StackPointer(), "has more digits than a JSON number keeps; send it as a string")
		case depth == 0:
			if len(bytes.Trim(text[end:], whitespace)) > 0 {
				return problem("is not valid JSON: text follows the value")
			}
			return nil
		case depth > 1:
			continue
		}
		switch container, tokens := decoder.StackIndex(1); {
		case tokens == 0:
		case container == '{' && tokens%2 == 1:
			name = token.String()
		default:
			if err := visit(member{name, trimSeparators(text[start:end:end])}); err != nil {
				return err
			}
		}
		start = end
	}
}

func (i *integers) scan(text []byte, maxDepth int) ([]member, *Error) {
	members := make([]member, 0, 8)
	err := i.walk(text, maxDepth, func(m member) *Error {
		members = append(members, m)
		return nil
	})
	return members, err
}

func trimSeparators(text []byte) []byte { return bytes.TrimLeft(text, whitespace+",:") }

func problemAt(pointer jsontext.Pointer, text string) *Error {
	return &Error{Path: slices.Collect(pointer.Tokens()), Problem: text}
}

func syntaxError(err error) *Error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return problem("is not valid JSON: it ends too soon")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return problemAt(syntax.JSONPointer, "is given twice")
	}
	return problemAt(syntax.JSONPointer, "is not valid JSON: "+syntax.Err.Error())
}

// survivesFloat reports whether RFC 8785, which writes a number as the shortest
// text of the nearest float, would write this number's own value.
func survivesFloat(literal []byte) bool {
	if len(literal) <= 15 && !bytes.ContainsAny(literal, "eE") {
		return true
	}
	nearest, err := strconv.ParseFloat(string(literal), 64)
	return err == nil && significantDigits(string(literal)) == significantDigits(strconv.FormatFloat(nearest, 'e', -1, 64))
}

func significantDigits(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}
