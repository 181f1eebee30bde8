package args

import (
	"encoding/json/jsontext"
)

// Free is a JSON object of any shape, kept as its canonical text. Its strings
// may hold NUL, so store it as text or json, never as jsonb.
type Free []byte

// IsZero reports whether the object is absent.
func (f Free) IsZero() bool { return len(f) == 0 }

// String returns the object's text, which is {} if it is absent.
func (f Free) String() string {
	if f.IsZero() {
		return "{}"
	}
	return string(f)
}

// MarshalJSON writes the object.
func (f Free) MarshalJSON() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalJSON reads an object by the rules of ParseWide.
func (f *Free) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == 'n' {
		*f = nil
		return nil
	}
	object, err := ParseWide(text)
	if err != nil {
		return err
	}
	*f = Free(object.Canonical())
	return nil
}
