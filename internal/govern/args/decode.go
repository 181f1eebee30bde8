package args

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// Decode reads the arguments into a struct, checks its tags and then its
// Validate method, if it has one. It also returns the value's canonical JSON,
// which is the same for every spelling of one meaning and decodes to itself.
//
// A field is optional if its json tag has omitzero or omitempty. The other tags
// are doc, enum (comma-separated), and min and max: a string's characters, a
// list's or map's items, a Free's bytes, or a number's or amount's value.
func Decode[T any](o *Object) (T, jsontext.Value, error) {
	var input, none T
	target := reflect.ValueOf(&input).Elem()
	p := planOf(target.Type())
	if err := p.decodeStruct(o.members, target, MaxDepth-1); err != nil {
		return none, nil, err
	}
	if validator, ok := any(&input).(interface{ Validate() error }); ok {
		if err := validator.Validate(); err != nil {
			return none, nil, err
		}
	}
	text, err := p.encode(make([]byte, 0, 256), target)
	if err != nil {
		return none, nil, err
	}
	return input, text, nil
}

// decodeStruct fills target. Its members' values may nest depth levels more.
func (p *plan) decodeStruct(members []member, target reflect.Value, depth int) *Error {
	for _, m := range members {
		if p.field(m.name) == nil {
			return p.unknown().within(m.name)
		}
	}
	for _, f := range p.fields {
		var value jsontext.Value
		if i := slices.IndexFunc(members, func(m member) bool { return m.name == f.name }); i >= 0 {
			value = members[i].value
		}
		if err := f.decodeField(value, target.FieldByIndex(f.index), depth); err != nil {
			return err.within(f.name)
		}
	}
	return nil
}

func (p *plan) unknown() *Error {
	if len(p.fields) == 0 {
		return problem("is not a known argument")
	}
	names := make([]string, len(p.fields))
	for i, f := range p.fields {
		names[i] = f.name
	}
	return problem("is not a known argument; those are %s", strings.Join(names, ", "))
}

func (f *field) decodeField(value jsontext.Value, target reflect.Value, depth int) *Error {
	// Some clients fill each optional string that they have no value for with "".
	// Behind a pointer it is a value: it clears the text.
	blank := string(value) == `""` && f.kind == stringKind
	switch absent := value == nil || value.Kind() == 'n'; {
	case f.optional && (absent || blank):
		return nil
	case absent:
		return problem("is required")
	}
	if err := f.decode(value, target, depth); err != nil {
		return err
	}
	if !f.optional && f.kind == stringKind && strings.TrimSpace(target.String()) == "" {
		return problem("must not be blank")
	}
	return nil
}

func (p *plan) decode(value jsontext.Value, target reflect.Value, depth int) *Error {
	switch p.kind {
	case pointerKind:
		target.Set(reflect.New(target.Type().Elem()))
		return p.element.decode(value, target.Elem(), depth)
	case rawKind:
		target.SetBytes(integers{}.canonical(bytes.Clone(value)))
		return nil
	case freeKind, listKind, mapKind, structKind:
		return p.decodeContainer(value, target, depth)
	default:
		return p.decodeScalar(value, target)
	}
}

// unquoted returns a string's content, and any other value's own text.
func unquoted(value jsontext.Value) []byte {
	if value.Kind() != '"' {
		return value
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value)
	return text
}

func (p *plan) decodeContainer(value jsontext.Value, target reflect.Value, depth int) *Error {
	// Text that was no string has passed Parse already, so it has a wide integer only if that allowed one.
	numbers := integers{allowsWide: p.kind == freeKind && value.Kind() != '"'}
	value = unquoted(value)
	if p.kind == listKind && value.Kind() != '[' {
		return problem("must be a list")
	} else if p.kind != listKind && value.Kind() != '{' {
		return problem("must be an object")
	}
	switch p.kind {
	case freeKind:
		if err := numbers.walk(value, depth, func(member) *Error { return nil }); err != nil {
			return err
		}
		target.SetBytes(numbers.canonical(bytes.Clone(value)))
		return p.checkCount(target.Len(), "bytes")
	case structKind:
		members, err := numbers.scan(value, depth)
		if err != nil {
			return err
		}
		return p.decodeStruct(members, target, depth-1)
	case listKind:
		target.Set(reflect.MakeSlice(target.Type(), 0, 0))
	default:
		target.Set(reflect.MakeMap(target.Type()))
	}
	if err := numbers.walk(value, depth, func(m member) *Error { return p.addItem(m, target, depth-1) }); err != nil {
		return err
	}
	return p.checkCount(target.Len(), "items")
}

func (p *plan) addItem(m member, target reflect.Value, depth int) *Error {
	if float64(target.Len()) >= p.max.number {
		return p.checkCount(target.Len()+1, "items")
	}
	item := reflect.New(target.Type().Elem()).Elem()
	if p.kind == listKind {
		if err := p.element.decode(m.value, item, depth); err != nil {
			return err.within(strconv.Itoa(target.Len()))
		}
		target.Set(reflect.Append(target, item))
		return nil
	}
	if strings.ContainsRune(m.name, 0) || utf8.RuneCountInString(m.name) > DefaultMaxLength {
		return problem("has a key with a NUL character or more than %d characters", DefaultMaxLength)
	}
	if err := p.element.decode(m.value, item, depth); err != nil {
		return err.within(m.name)
	}
	target.SetMapIndex(reflect.ValueOf(m.name).Convert(target.Type().Key()), item)
	return nil
}

func (p *plan) checkCount(count int, unit string) *Error {
	switch {
	case p.min != nil && count == 0 && p.min.number > 0:
		return problem("must not be empty")
	case p.min != nil && float64(count) < p.min.number:
		return problem("must have at least %s %s", p.min.text, unit)
	case p.max != nil && float64(count) > p.max.number:
		return problem("must have at most %s %s", p.max.text, unit)
	}
	return nil
}

func (p *plan) decodeScalar(value jsontext.Value, target reflect.Value) *Error {
	text := unquoted(value)
	switch p.kind {
	case boolKind:
		truth := bytes.EqualFold(text, []byte("true"))
		if !truth && !bytes.EqualFold(text, []byte("false")) {
			return problem("must be true or false")
		}
		target.SetBool(truth)
		return nil
	case integerKind, numberKind:
		return p.decodeNumber(text, target)
	case amountKind:
		return p.decodeAmount(string(text), target.Addr().Interface().(*money.Amount))
	case timeKind:
		return decodeTime(string(text), target.Addr().Interface().(*time.Time))
	default:
	}
	switch {
	case value.Kind() != '"':
		return problem("must be a string")
	case bytes.IndexByte(text, 0) >= 0:
		return problem("must not contain a NUL character")
	case p.kind == textKind:
		if err := target.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text); err != nil {
			return problem("%v", err)
		}
		return nil
	case p.enum != nil && !slices.Contains(p.enum, string(text)):
		return problem("must be one of %s", strings.Join(p.enum, ", "))
	}
	target.SetString(string(text))
	return p.checkCount(utf8.RuneCount(text), "characters")
}

// maxExactInteger is the largest integer that every JSON reader keeps.
const maxExactInteger = 1<<53 - 1

func (p *plan) decodeNumber(text jsontext.Value, target reflect.Value) *Error {
	number, err := strconv.ParseFloat(string(text), 64)
	valid := err == nil && text.Kind() == '0' && text.IsValid()
	switch {
	case p.kind == integerKind && (!valid || number != math.Trunc(number)):
		return problem("must be a whole number")
	case !valid:
		return problem("must be a number")
	case !survivesFloat(text):
		return problem("has more digits than a JSON number keeps")
	case p.min != nil && number < p.min.number:
		return problem("must be at least %s", p.min.text)
	case p.max != nil && number > p.max.number:
		return problem("must be at most %s", p.max.text)
	case number == 0: // and so not -0
	case p.kind == numberKind:
		target.SetFloat(number)
	case math.Abs(number) <= maxExactInteger && target.CanInt() && !target.OverflowInt(int64(number)):
		target.SetInt(int64(number))
	case number > 0 && number <= maxExactInteger && target.CanUint() && !target.OverflowUint(uint64(number)):
		target.SetUint(uint64(number))
	default:
		return problem("is out of range")
	}
	return nil
}

func (p *plan) decodeAmount(text string, target *money.Amount) *Error {
	amount, err := money.Parse(text)
	switch {
	case err != nil:
		return problem("%v", err)
	case p.min != nil && amount.Cmp(p.min.amount) < 0:
		return problem("must be at least %s", p.min.text)
	case p.max != nil && amount.Cmp(p.max.amount) > 0:
		return problem("must be at most %s", p.max.text)
	}
	*target = amount
	return nil
}

func decodeTime(text string, target *time.Time) *Error {
	// RFC 3339 also allows a space for the T, and lowercase.
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		parsed, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		// The database keeps microseconds, and what is hashed must be what is stored.
		*target = parsed.UTC().Truncate(time.Microsecond)
		if year := target.Year(); year < 1970 || year > 9999 {
			return problem("must be in the years 1970 to 9999")
		}
		return nil
	}
	return problem(`must be a time with its zone, such as "2030-01-31T17:00:00Z", or a date, such as "2030-01-31"`)
}
