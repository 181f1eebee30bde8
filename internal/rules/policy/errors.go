package policy

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Error is a fault at one place in a policy.
type Error struct {
	Line    int // in the YAML source; 0 if there is none
	Path    []string
	Problem string
}

func (e *Error) Error() string {
	text := e.Problem
	if len(e.Path) > 0 {
		text = strings.Join(e.Path, ".") + ": " + text
	}
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	return text
}

// place is the keys and indexes that lead to a value.
type place []string

func at(steps ...any) place { return place(nil).at(steps...) }

func (p place) at(steps ...any) place {
	p = slices.Clip(p)
	for _, step := range steps {
		p = append(p, fmt.Sprint(step))
	}
	return p
}

func (p place) key() string { return strings.Join(p, "\x00") }

func (p place) errorf(format string, values ...any) *Error {
	return &Error{Path: p, Problem: fmt.Sprintf(format, values...)}
}

// lineIndex maps each place in a YAML source to its line.
type lineIndex map[string]int

// locate gives err the line of its place, or of the nearest enclosing one that the source has.
func (lines lineIndex) locate(err error) error {
	if fault, ok := errors.AsType[*Error](err); ok {
		for path := place(fault.Path); len(path) > 0 && fault.Line == 0; path = path[:len(path)-1] {
			fault.Line = lines[path.key()]
		}
	}
	return err
}

// explainJSON restates a decoder's error in the policy's terms, without Go's type names.
func explainJSON(path place, err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path = slices.AppendSeq(path, semantic.JSONPointer.Tokens())
	switch {
	case errors.Is(semantic.Err, json.ErrUnknownName):
		return &Error{Path: path, Problem: unknownKey}
	case semantic.GoType != nil && hasOwnParser(semantic.GoType) && semantic.Err != nil:
		if _, nested := errors.AsType[*json.SemanticError](semantic.Err); nested {
			return explainJSON(path, semantic.Err)
		}
		return path.errorf("%v", semantic.Err)
	}
	return path.errorf("must be %s", describe(semantic.GoType))
}

const unknownKey = "unknown key"

// IsUnknownKey reports an error that is a slip in a file, and in a stored policy the work of a newer bylaw.
func IsUnknownKey(err error) bool {
	fault, ok := errors.AsType[*Error](err)
	return ok && fault.Problem == unknownKey
}

func hasOwnParser(t reflect.Type) bool {
	unmarshaler := reflect.TypeFor[json.Unmarshaler]()
	return t.Implements(unmarshaler) || reflect.PointerTo(t).Implements(unmarshaler)
}

func describe(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Array:
		return fmt.Sprintf("a list of %d values", t.Len())
	case reflect.Map, reflect.Struct:
		return "a mapping of keys to values"
	default:
		return "a single value"
	}
}
