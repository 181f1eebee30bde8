package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

const (
	maxValues  = 200_000 // after aliases are expanded
	maxNesting = 32
)

// YAML writes the whole policy in a form that Load reads back.
func (p *Policy) YAML() ([]byte, error) {
	text, err := json.Marshal(p.Document, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return jsonToYAML(text)
}

// yamlToJSON reads a YAML source as a merge patch over a Document.
func yamlToJSON(source []byte) (_ []byte, _ lineIndex, err error) {
	defer func() { err = withLikelyCause(err, string(source)) }()
	root, err := parseYAML(source)
	if err != nil || root == nil {
		return []byte("{}"), nil, err
	}
	r := yamlReader{lines: lineIndex{}, anchors: map[string]ast.Node{}}
	value, err := r.read(root, reflect.TypeFor[Document](), nil)
	if err != nil {
		return nil, nil, r.lines.locate(err)
	}
	if value == nil {
		return nil, nil, errors.New("a policy must be a mapping of keys to values")
	}
	patch, err := canon.Marshal(value)
	return patch, r.lines, err
}

// pasteErrors are hard to see, and make a parser complain of something else.
var pasteErrors = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`\x{A0}`), "has a non-breaking space: replace it with a plain one"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence: take it out"},
}

func withLikelyCause(err error, source string) error {
	for i := 0; err != nil && i < len(pasteErrors); i++ {
		if found := pasteErrors[i].pattern.FindStringIndex(source); found != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+strings.Count(source[:found[0]], "\n"), pasteErrors[i].cause)
		}
	}
	return err
}

// parseYAML returns the source's one document, or nil if it has none.
func parseYAML(source []byte) (root ast.Node, err error) {
	if len(source) > MaxSize {
		return nil, errTooLarge
	}
	if !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0 {
		return nil, errors.New("the policy is not UTF-8 text: save it as UTF-8")
	}
	tokens := lexer.Tokenize(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(source), "\uFEFF")))
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, &Error{Line: syntax.GetToken().Position.Line, Problem: "not valid YAML: " + syntax.GetMessage()}
	} else if err != nil {
		return nil, fmt.Errorf("not valid YAML: %w", err)
	}
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, &Error{Line: document.Body.GetToken().Position.Line, Problem: "a policy is one YAML document, and a second starts here"}
		}
		root = document.Body
	}
	return root, nil
}

// checkNesting runs before the parser, whose memory grows with the square of the depth.
func checkNesting(tokens token.Tokens) error {
	depth, dashes := 0, 0
	for _, t := range tokens {
		dashes++
		if t.Type != token.SequenceEntryType {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		default:
		}
		if depth+dashes > maxNesting {
			return &Error{Line: t.Position.Line, Problem: fmt.Sprintf("nested more than %d levels deep", maxNesting)}
		}
	}
	return nil
}

// yamlReader walks a YAML tree beside the Go type that it should fill. The type
// decides what a scalar means, so an unquoted address or amount keeps its text.
type yamlReader struct {
	lines   lineIndex
	anchors map[string]ast.Node
	values  int
}

func (r *yamlReader) read(node ast.Node, t reflect.Type, path place) (any, error) {
	node, err := r.resolve(node, path)
	if err != nil {
		return nil, err
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	isMapping := t.Kind() == reflect.Map || t.Kind() == reflect.Struct && (!hasOwnParser(t) || t == reflect.TypeFor[Quorums]())
	isList := t.Kind() == reflect.Slice || t.Kind() == reflect.Array
	switch node := node.(type) {
	case *ast.NullNode:
		// Only a written null removes: a section whose lines are all commented out changes nothing.
		if node.GetToken().Type != token.ImplicitNullType {
			return nil, nil
		}
		if isMapping {
			return map[string]any{}, nil
		}
		return nil, path.errorf("has no value: give it %s, or take the line out", describe(t))
	case ast.MapNode:
		if isMapping {
			return r.readMapping(node, t, path)
		}
	case *ast.SequenceNode:
		if isList && (t.Kind() == reflect.Slice || len(node.Values) == t.Len()) {
			return r.readList(node, t.Elem(), path)
		}
	case *ast.LiteralNode:
		return readScalar(node.Value.Value, t, path)
	case *ast.StringNode:
		return readScalar(node.Value, t, path)
	case ast.ScalarNode:
		return readScalar(node.GetToken().Value, t, path)
	}
	return nil, path.errorf("must be %s", describe(t))
}

// resolve follows anchors and aliases to the value that they stand for.
func (r *yamlReader) resolve(node ast.Node, path place) (ast.Node, error) {
	for {
		r.values++
		if r.values > maxValues {
			return nil, path.errorf("the policy has more than %d values", maxValues)
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			r.anchors[n.Name.GetToken().Value], node = n.Value, n.Value
		case *ast.AliasNode:
			name := n.Value.GetToken().Value
			node = r.anchors[name]
			if node == nil {
				return nil, path.errorf("no anchor is named %q; put text that starts with * in quotes", name)
			}
		case *ast.TagNode:
			return nil, path.errorf("YAML reads a leading ! as a tag: put the text in quotes")
		default:
			return node, nil
		}
	}
}

func (r *yamlReader) readMapping(node ast.MapNode, t reflect.Type, path place) (any, error) {
	members := map[string]any{}
	for entries := node.MapRange(); entries.Next(); {
		key := entries.Key().GetToken()
		path := path.at(key.Value)
		r.lines[path.key()] = key.Position.Line
		switch entries.Key().(type) {
		case *ast.StringNode, *ast.IntegerNode, *ast.BoolNode:
		default:
			return nil, path.errorf("a key must be plain or quoted text")
		}
		if _, repeated := members[key.Value]; repeated {
			return nil, path.errorf("this key is given twice")
		}
		memberType, err := typeOfMember(t, path)
		if err != nil {
			return nil, err
		}
		if members[key.Value], err = r.read(entries.Value(), memberType, path); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func typeOfMember(t reflect.Type, path place) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	var known []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == path[len(path)-1] {
			return field.Type, nil
		}
		known = append(known, name)
	}
	return nil, path.errorf("unknown key; the keys here are %s", strings.Join(known, ", "))
}

func (r *yamlReader) readList(node *ast.SequenceNode, t reflect.Type, path place) (any, error) {
	items := make([]any, len(node.Values))
	for i, value := range node.Values {
		path := path.at(i)
		r.lines[path.key()] = value.GetToken().Position.Line
		var err error
		if items[i], err = r.read(value, t, path); err != nil {
			return nil, err
		}
		if items[i] == nil {
			return nil, path.errorf("must be %s", describe(t))
		}
	}
	return items, nil
}

func readScalar(text string, t reflect.Type, path place) (any, error) {
	switch {
	case hasOwnParser(t):
		quoted, _ := jsontext.AppendQuote(nil, text)
		value := reflect.New(t).Interface()
		if err := value.(json.Unmarshaler).UnmarshalJSON(quoted); err != nil {
			return nil, path.errorf("%.40q %v", text, err)
		}
		return value, nil
	case t.Kind() == reflect.String:
		return text, nil
	case t.Kind() == reflect.Int:
		if number, err := strconv.ParseInt(text, 10, 32); err == nil {
			return number, nil
		}
	case t.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
	}
	return nil, path.errorf("must be %s, not %.40q", describe(t), text)
}
