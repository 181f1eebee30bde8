package args

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"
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
func Schema(types ...reflect.Type) jsontext.Value { return merge(types).schema(false).marshal() }

// BriefSchema is Schema without what a model seldom needs and always pays for: limits,
// which a refusal names, and the descriptions of arguments that many tools repeat.
func BriefSchema(types ...reflect.Type) jsontext.Value { return merge(types).schema(true).marshal() }

func merge(types []reflect.Type) *plan {
	merged := &plan{kind: structKind}
	for _, t := range types {
		for _, f := range planOf(t).fields {
			if merged.field(f.name) == nil {
				merged.fields = append(merged.fields, f)
			}
		}
	}
	return merged
}

func (s *schema) marshal() []byte {
	text, err := json.Marshal(s)
	if err != nil {
		panic("args: " + err.Error())
	}
	return text
}

func (p *plan) schema(brief bool) *schema {
	s := p.wholeSchema(brief)
	if brief {
		s.MinLength, s.MaxLength, s.MinItems, s.MaxItems = nil, nil, nil, nil
	}
	return s
}

func (p *plan) wholeSchema(brief bool) *schema {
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
		return p.element.schema(brief)
	case listKind:
		return &schema{Type: "array", Items: p.element.schema(brief), MinItems: p.min.stated(0), MaxItems: p.max.stated(DefaultMaxItems)}
	case freeKind:
		return &schema{Type: "object", Properties: jsontext.Value("{}")}
	case mapKind:
		return &schema{Type: "object", Properties: jsontext.Value("{}"), AdditionalProperties: p.element.schema(brief)}
	default:
		return p.structSchema(brief)
	}
}

// repeated are the arguments that mean the same in every tool.
var repeated = []string{"id", "cursor", "limit", "since", "until", "idempotency_key"}

func (p *plan) structSchema(brief bool) *schema {
	object := &schema{Type: "object"}
	if !brief {
		object.AdditionalProperties = new(false)
	}
	properties := []byte{'{'}
	for _, f := range p.fields {
		property := f.schema(brief)
		property.Description = joinSentences(f.doc, property.Description)
		if brief && slices.Contains(repeated, f.name) {
			property = &schema{Type: property.Type}
		}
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
