package args

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"strings"
)

// schema uses only forms that every client accepts: one type, properties on
// each object, items on each array, and no references or true schemas.
type schema struct {
	Type                 string         `json:"type,omitzero"`
	Description          string         `json:"description,omitzero"`
	Enum                 []string       `json:"enum,omitzero"`
	MinLength            jsontext.Value `json:"minLength,omitzero"`
	MaxLength            jsontext.Value `json:"maxLength,omitzero"`
	Minimum              jsontext.Value `json:"minimum,omitzero"`
	Maximum              jsontext.Value `json:"maximum,omitzero"`
	MinItems             jsontext.Value `json:"minItems,omitzero"`
	MaxItems             jsontext.Value `json:"maxItems,omitzero"`
	Items                *schema        `json:"items,omitzero"`
	Properties           jsontext.Value `json:"properties,omitzero"`
	Required             []string       `json:"required,omitzero"`
	AdditionalProperties any            `json:"additionalProperties,omitzero"`
}

// Schema returns the JSON Schema of an object with the fields of all these
// structs, in declaration order. Of two fields with one name, the first counts.
func Schema(types ...reflect.Type) jsontext.Value {
	merged := &plan{kind: structKind}
	for _, t := range types {
		for _, f := range planOf(t).fields {
			if merged.field(f.name) == nil {
				merged.fields = append(merged.fields, f)
			}
		}
	}
	return merged.schema().marshal()
}

func (s *schema) marshal() []byte {
	text, err := json.Marshal(s)
	if err != nil {
		panic("args: " + err.Error())
	}
	return text
}

func (p *plan) schema() *schema {
	switch p.kind {
	case stringKind:
		return &schema{Type: "string", Enum: p.enum, MinLength: p.min.stated(0), MaxLength: p.max.stated(DefaultMaxLength)}
	case boolKind:
		return &schema{Type: "boolean"}
	case integerKind:
		return &schema{Type: "integer", Minimum: p.min.value(), Maximum: p.max.value()}
	case numberKind:
		return &schema{Type: "number", Minimum: p.min.value(), Maximum: p.max.value()}
	case timeKind:
		return &schema{Type: "string", Description: "An RFC 3339 time, or a date (its start in UTC)."}
	case amountKind:
		return &schema{Type: "string", Description: `A decimal such as "1250.00".`}
	case textKind:
		return &schema{Type: "string"}
	case rawKind:
		return &schema{Description: "Any JSON value."}
	case pointerKind:
		return p.element.schema()
	case listKind:
		return &schema{Type: "array", Items: p.element.schema(), MinItems: p.min.stated(0), MaxItems: p.max.stated(DefaultMaxItems)}
	case freeKind:
		return &schema{Type: "object", Properties: jsontext.Value("{}")}
	case mapKind:
		return &schema{Type: "object", Properties: jsontext.Value("{}"), AdditionalProperties: p.element.schema()}
	default:
		return p.structSchema()
	}
}

func (p *plan) structSchema() *schema {
	object := &schema{Type: "object", AdditionalProperties: new(false)}
	properties := []byte{'{'}
	for _, f := range p.fields {
		property := f.schema()
		property.Description = joinSentences(f.doc, property.Description)
		properties = append(appendName(properties, f.name), property.marshal()...)
		if !f.optional {
			object.Required = append(object.Required, f.name)
		}
	}
	object.Properties = append(properties, '}')
	return object
}

func joinSentences(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return strings.TrimSuffix(first, ".") + ". " + second
}

func (b *bound) value() jsontext.Value {
	if b == nil {
		return nil
	}
	return jsontext.Value(b.text)
}

// stated leaves a default out: an agent reads every schema, and pays for each word.
func (b *bound) stated(byDefault float64) jsontext.Value {
	if b != nil && b.number == byDefault {
		return nil
	}
	return b.value()
}
