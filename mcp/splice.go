package mcp

import (
	"bytes"
	"crypto/rand"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
)

// spliceFrom is the size from which an envelope goes round mcp-go's encoder.
// That scans a result several times, which is most of a large answer's cost.
const spliceFrom = 16 << 10

// splicer lets mcp-go frame a small stand-in for a result, and writes the real
// one in its place. It relies on each message being one Write.
type splicer struct {
	http.ResponseWriter
	// mark is made after the request was read, so nothing that is echoed can hold it.
	mark     string
	envelope []byte
}

// result returns what to give mcp-go for an envelope.
func (s *splicer) result(envelope []byte, isError bool) *protocol.CallToolResult {
	text := ""
	if len(envelope) < spliceFrom {
		text = string(envelope)
	} else {
		s.mark, s.envelope = rand.Text(), envelope
		text, envelope = s.mark, s.standIn()
	}
	return &protocol.CallToolResult{Content: []protocol.Content{protocol.NewTextContent(text)}, RawStructuredContent: envelope, IsError: isError}
}

func (s *splicer) standIn() []byte { return []byte(`{"` + s.mark + `_":0}`) }

func (s *splicer) Write(message []byte) (int, error) {
	if s.envelope == nil {
		return s.ResponseWriter.Write(message)
	}
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s.envelope)*5/4), s.envelope) // an envelope is valid UTF-8
	spliced := bytes.Replace(message, s.standIn(), s.envelope, 1)
	if _, err := s.ResponseWriter.Write(bytes.Replace(spliced, []byte(`"`+s.mark+`"`), quoted, 1)); err != nil {
		return 0, err
	}
	return len(message), nil
}

// Flush and Unwrap keep streaming working.
func (s *splicer) Flush() { _ = http.NewResponseController(s.ResponseWriter).Flush() }

func (s *splicer) Unwrap() http.ResponseWriter { return s.ResponseWriter }
