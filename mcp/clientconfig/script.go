package clientconfig

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// wholeText is the one path in a script.
const wholeText = "text"

// scriptFormat is that of a file which bylaw writes whole, such as a plugin.
type scriptFormat struct{}

func (scriptFormat) decode(text []byte) (jsontext.Value, error) {
	return json.Marshal(struct {
		Text string `json:"text,omitzero"`
	}{string(text)})
}

func (scriptFormat) spell(_ []string, value jsontext.Value) (text string, err error) {
	err = json.Unmarshal(value, &text)
	return text, err
}

func (scriptFormat) put(_ []byte, _ []string, part string) ([]byte, error) { return []byte(part), nil }

func (scriptFormat) cut(text []byte, _ []string) ([]byte, string, error) {
	return nil, string(text), nil
}
