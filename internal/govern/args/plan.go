package args

import (
	"cmp"
	"encoding"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// Limits of fields with no max tag.
const (
	DefaultMaxLength = 10_000 // characters
	DefaultMaxItems  = 1_000
)

type kind int

const (
	stringKind kind = iota
	boolKind
	integerKind
	numberKind
	timeKind
	amountKind
	textKind // a type that parses itself from a string
	freeKind
	rawKind // any JSON value
	pointerKind
	listKind
	mapKind
	structKind
)

// plan says how to read, write and describe one field or type.
type plan struct {
	kind     kind
	enum     []string
	min, max *bound
	element  *plan    // of a pointer, list or map
	fields   []*field // in declaration order
	sorted   []*field // in canonical order
}

type bound struct {
	text   string
	number float64
	amount money.Amount
}

type field struct {
	*plan
	name, doc string
	index     []int
	optional  bool
	omitEmpty bool
}

var plans sync.Map // reflect.Type to *plan

// planOf panics on a type that arguments cannot have, which Schema finds at start-up.
func planOf(t reflect.Type) *plan {
	if cached, found := plans.Load(t); found {
		return cached.(*plan)
	}
	p := newPlan(t, "")
	if p.kind != structKind {
		panic(fmt.Sprintf("args: %v is not a struct", t))
	}
	plans.Store(t, p)
	return p
}

func newPlan(t reflect.Type, tag reflect.StructTag) *plan {
	p := &plan{kind: kindOf(t)}
	minimum, maximum := tag.Get("min"), tag.Get("max")
	switch p.kind {
	case pointerKind:
		p.element = newPlan(t.Elem(), tag)
		return p
	case listKind, mapKind:
		// The bounds count the items; an enum is about each of them.
		p.element = newPlan(t.Elem(), reflect.StructTag("enum:"+strconv.Quote(tag.Get("enum"))))
		maximum = cmp.Or(maximum, strconv.Itoa(DefaultMaxItems))
	case structKind:
		p.addFields(t, nil)
		p.sorted = slices.SortedFunc(slices.Values(p.fields), func(a, b *field) int { return cmp.Compare(a.name, b.name) })
	case stringKind:
		if enum := tag.Get("enum"); enum != "" {
			p.enum = strings.Split(enum, ",")
		}
		maximum = cmp.Or(maximum, strconv.Itoa(DefaultMaxLength))
	default:
	}
	p.min, p.max = newBound(minimum), newBound(maximum)
	return p
}

func newBound(text string) *bound {
	if text == "" {
		return nil
	}
	amount := money.MustParse(text)
	number, _ := strconv.ParseFloat(text, 64)
	return &bound{text, number, amount}
}

func kindOf(t reflect.Type) kind {
	switch t {
	case reflect.TypeFor[time.Time]():
		return timeKind
	case reflect.TypeFor[money.Amount]():
		return amountKind
	case reflect.TypeFor[Free]():
		return freeKind
	case reflect.TypeFor[jsontext.Value]():
		return rawKind
	}
	switch zero := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return textKind
	case t.Kind() == reflect.String:
		return stringKind
	case t.Kind() == reflect.Bool:
		return boolKind
	case zero.CanInt() || zero.CanUint():
		return integerKind
	case t.Kind() == reflect.Float64:
		return numberKind
	case t.Kind() == reflect.Pointer:
		return pointerKind
	case t.Kind() == reflect.Slice:
		return listKind
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return mapKind
	case t.Kind() == reflect.Struct:
		return structKind
	}
	panic(fmt.Sprintf("args: an argument cannot be a %v; use Free or jsontext.Value for free-form JSON", t))
}

func (p *plan) addFields(t reflect.Type, outer []int) {
	for f := range t.Fields() {
		options := strings.Split(f.Tag.Get("json"), ",")
		index := slices.Concat(outer, f.Index)
		switch name := cmp.Or(options[0], f.Name); {
		case options[0] == "" && f.Type.Kind() == reflect.Struct && (f.Anonymous || slices.Contains(options, "embed")):
			p.addFields(f.Type, index)
		case name == "-" || !f.IsExported():
		case p.field(name) != nil:
			panic(fmt.Sprintf("args: %v has two fields named %s", t, name))
		default:
			omitEmpty := slices.Contains(options[1:], "omitempty")
			p.fields = append(p.fields, &field{
				plan: newPlan(f.Type, f.Tag), name: name, doc: f.Tag.Get("doc"), index: index,
				optional: omitEmpty || slices.Contains(options[1:], "omitzero"), omitEmpty: omitEmpty,
			})
		}
	}
}

func (p *plan) field(name string) *field {
	for _, f := range p.fields {
		if f.name == name {
			return f
		}
	}
	return nil
}
