package gateway

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// tooLargeMarker is the message of the error that stands in for a response over the limit. No server knows it.
var tooLargeMarker = rand.Text()

// lineReader passes on what readLine returns.
type lineReader struct {
	readLine func() ([]byte, error)
	unread   []byte
	err      error
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.readLine()
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// messagesOf passes on a child's lines. One over the limit becomes an error for
// the request that it answers, so that the child's other calls go on.
func messagesOf(output io.Reader) io.Reader {
	source := bufio.NewReaderSize(output, pipeSize)
	return &lineReader{readLine: func() ([]byte, error) { return readMessage(source) }}
}

func readMessage(source *bufio.Reader) (line []byte, err error) {
	var part []byte
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(line) <= maxMessageSize; {
		part, err = source.ReadSlice('\n')
		line = append(line, part...)
	}
	if len(line) <= maxMessageSize {
		return withoutBanner(line), err
	}
	var rest outline
	rest.add(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = source.ReadSlice('\n')
		rest.add(part)
	}
	var message struct {
		ID     jsontext.Value `json:"id"`
		Method jsontext.Value `json:"method"`
	}
	if json.Unmarshal(rest.text, &message, lenient) != nil || message.ID == nil || message.Method != nil {
		return nil, err // nobody waits for it
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":0,"message":%q}}`+"\n", message.ID, tooLargeMarker), err
}

// withoutBanner returns the response at the end of a line, if the child printed something with no newline before it.
func withoutBanner(line []byte) []byte {
	start := bytes.Index(line, []byte(`{"`))
	if start <= 0 {
		return line
	}
	var response struct {
		Version string         `json:"jsonrpc"`
		Method  jsontext.Value `json:"method"`
	}
	// A request that the child only logs must not be answered.
	if json.Unmarshal(line[start:], &response, lenient) != nil || response.Version == "" || response.Method != nil {
		return line
	}
	return line[start:]
}

// maxOutlineSize is far more than a response needs beside its result.
const maxOutlineSize = 64 << 10

// outline keeps a JSON object with its nested objects and arrays emptied, as the id may
// come after the result. A decoder would hold each string whole, however long.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(part []byte) {
	for _, b := range part {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = b == '\\', b != '"'
		case b == '"':
			o.inString = true
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && len(o.text) < maxOutlineSize {
			o.text = append(o.text, b)
		}
	}
}
