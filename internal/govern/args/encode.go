package args

import (
	"encoding/json/jsontext"
	"reflect"
	"strconv"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// encode appends the canonical JSON of a decoded value. It leaves out every
// optional field that is zero, which a JSON marshaller's omitempty does not.
func (p *plan) encode(text []byte, value reflect.Value) (_ []byte, err error) {
	switch p.kind {
	case stringKind:
		return jsontext.AppendQuote(text, value.String())
	case boolKind:
		return strconv.AppendBool(text, value.Bool()), nil
	case freeKind:
		return append(text, Free(value.Bytes()).String()...), nil
	case pointerKind:
		if value.IsNil() {
			return append(text, "null"...), nil
		}
		return p.element.encode(text, value.Elem())
	case listKind:
		text = append(text, '[')
		for i := 0; i < value.Len() && err == nil; i++ {
			if i > 0 {
				text = append(text, ',')
			}
			text, err = p.element.encode(text, value.Index(i))
		}
		return append(text, ']'), err
	case mapKind:
		object := []byte{'{'}
		for entries := value.MapRange(); err == nil && entries.Next(); {
			object, err = p.element.encode(appendName(object, entries.Key().String()), entries.Value())
		}
		if err != nil {
			return nil, err
		}
		return append(text, integers{}.canonical(append(object, '}'))...), nil
	case structKind:
		text = append(text, '{')
		for _, f := range p.sorted {
			if member := value.FieldByIndex(f.index); err == nil && !f.omits(member) {
				text, err = f.encode(appendName(text, f.name), member)
			}
		}
		return append(text, '}'), err
	default:
		scalar, err := canon.Marshal(value.Interface())
		return append(text, scalar...), err
	}
}

func (f *field) omits(value reflect.Value) bool {
	isCollection := f.kind == listKind || f.kind == mapKind
	return f.optional && value.IsZero() || f.omitEmpty && isCollection && value.Len() == 0
}
