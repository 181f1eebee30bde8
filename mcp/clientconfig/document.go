package clientconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 20

// anyText lets broken Unicode pass outside the servers' entries, as in the history that Claude Code keeps in the same file.
var anyText = jsontext.AllowInvalidUTF8(true)

// format edits text in place, so that comments, order and layout stay.
type format interface {
	// decode returns the text as standard JSON. No error quotes the text.
	decode(text []byte) (jsontext.Value, error)
	// spell returns a value in the form that put takes and cut returns.
	spell(path []string, value jsontext.Value) (string, error)
	put(text []byte, path []string, part string) ([]byte, error)
	cut(text []byte, path []string) (rest []byte, part string, err error)
}

var tomlStart = regexp.MustCompile(`^\s*(?:#|\[+[\w"' .-]+[\]."]|[\w.-]+\s*=)`)

func formatOf(path string, text []byte) format {
	if filepath.Ext(path) == ".js" {
		return scriptFormat{}
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".toml" || !strings.HasPrefix(extension, ".json") && tomlStart.Match(text) {
		return tomlFormat{}
	}
	return jsonFormat{}
}

// document is a config file's text, in UTF-8 with no BOM.
type document struct {
	format
	text []byte
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return content, err
}

func newDocument(path string, content []byte) (*document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	d := &document{format: formatOf(path, text), text: text}
	if err == nil {
		_, err = d.decode(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

// get returns the value at a path, or nil if there is none.
func (d *document) get(path ...string) jsontext.Value {
	value, _ := d.decode(d.text) // every change is checked
	return lookUp(value, path...)
}

func lookUp(value jsontext.Value, path ...string) jsontext.Value {
	for _, name := range path {
		value = members(value)[name]
	}
	return value
}

// members returns nothing unless the value is an object.
func members(value jsontext.Value) (all map[string]jsontext.Value) {
	_ = json.Unmarshal(value, &all, anyText)
	return all
}

// items returns nothing unless the value is a list.
func items(value jsontext.Value) (all []jsontext.Value) {
	_ = json.Unmarshal(value, &all, anyText)
	return all
}

func sameJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}

// change takes an edit's result, if that is still a valid file.
func (d *document) change(text []byte, err error) error {
	if err != nil {
		return err
	}
	if bytes.Contains(d.text, []byte("\r\n")) {
		text = bareNewline.ReplaceAll(text, []byte("\r\n"))
	}
	if _, err := d.decode(text); err != nil {
		return errors.New("its layout is one that bylaw cannot edit")
	}
	d.text = text
	return nil
}

var bareNewline = regexp.MustCompile(`\r?\n`)

// edit is one change to a file, with what it takes to undo it.
type edit struct {
	Path []string `json:"path"`
	// Item is set if it was added to the list at Path.
	Item jsontext.Value `json:"item,omitzero"`
	// Was is the text that Path had, if it had any.
	Was string `json:"was,omitzero"`
	// Moved is set if Path was taken out and nothing put there.
	Moved bool `json:"moved,omitzero"`
	// Existing counts the leading names of Path that the file had.
	Existing int `json:"existing"`
}

// apply returns nil if the file needs no change.
func (d *document) apply(s Setting) (*edit, error) {
	value, err := encode(s.Value)
	if err != nil {
		return nil, err
	}
	e, present := &edit{Path: s.Path}, d.get()
	for _, name := range s.Path {
		if present = lookUp(present, name); present != nil {
			e.Existing++
		}
	}
	if s.Append {
		if s.Optional && present.Kind() != '[' || slices.ContainsFunc(items(present), func(item jsontext.Value) bool { return sameJSON(item, value) }) {
			return nil, nil
		}
		for _, item := range items(present) {
			if !s.replaces(item) {
				continue
			}
			if err := d.change(removeItem(d.text, s.Path, item)); err != nil {
				return nil, err
			}
		}
		e.Item = value
		return e, d.change(appendItem(d.text, s.Path, value))
	}
	if s.Optional && d.get(s.Path[:len(s.Path)-1]...).Kind() != '{' || sameJSON(present, value) {
		return nil, nil
	}
	if present != nil {
		if _, e.Was, err = d.cut(d.text, s.Path); err != nil {
			return nil, err
		}
	}
	part, err := d.spell(s.Path, value)
	if err != nil {
		return nil, err
	}
	return e, d.change(d.put(d.text, s.Path, part))
}

// remove takes out what is at a path.
func (d *document) remove(path []string) (*edit, error) {
	rest, part, err := d.cut(d.text, path)
	return &edit{Path: path, Was: part, Moved: true, Existing: len(path)}, d.change(rest, err)
}

// undo reverses an edit in a file that may have changed since.
func (d *document) undo(e edit) (err error) {
	present := d.get(e.Path...)
	switch {
	case e.Moved && present != nil: // the user has put a server of that name there
		return nil
	case e.Was != "":
		return d.change(d.put(d.text, e.Path, e.Was))
	case present == nil:
		return nil
	case e.Item != nil:
		err = d.change(removeItem(d.text, e.Path, e.Item))
	default:
		_, err = d.remove(e.Path)
	}
	for n := len(e.Path); err == nil && n > e.Existing; n-- {
		if made := d.get(e.Path[:n]...); sameJSON(made, []byte("{}")) || sameJSON(made, []byte("[]")) {
			_, err = d.remove(e.Path[:n])
		}
	}
	return err
}
