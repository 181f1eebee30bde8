package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bylaw/bylaw/mcp/oauth/login"
)

const (
	// shortestMasked keeps short passwords, which may be common words, from being blanked everywhere.
	shortestMasked = 16
	maskedText     = "[masked by bylaw]"
)

// masker takes a server's credentials out of all that it sends, before anything is parsed, hashed or kept.
type masker struct {
	configured []string
	login      *login.Source // may be nil
	known      atomic.Pointer[spellings]
}

// spellings are the ways to write the credentials, longest first, while the login has these tokens.
type spellings struct {
	tokens []string
	all    [][]byte
}

func newMasker(config Config) *masker {
	return &masker{configured: config.credentials(), login: config.login}
}

func (m *masker) spellings() [][]byte {
	var tokens []string
	if m.login != nil {
		tokens = m.login.Secrets()
	}
	if known := m.known.Load(); known != nil && slices.Equal(known.tokens, tokens) {
		return known.all
	}
	var all [][]byte
	for _, secret := range slices.Concat(m.configured, tokens) {
		if len(secret) < shortestMasked {
			continue
		}
		// A result's text is often JSON itself.
		quoted, _ := jsontext.AppendQuote(nil, secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, spelling := range []string{secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(secret)} {
			all = append(all, []byte(spelling))
		}
	}
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	all = slices.CompactFunc(all, bytes.Equal)
	m.known.Store(&spellings{tokens, all})
	return all
}

// maskLine masks inside each JSON string of a line, and leaves every other byte as it is.
// No JSON string spans lines, so this serves a JSON body, an event stream and a child's output alike.
func maskLine(line []byte, secrets [][]byte) []byte {
	var masked []byte
	copied := 0
	for start, end := nextString(line, 0); end > 0; start, end = nextString(line, end) {
		if end-start < shortestMasked {
			continue
		}
		text := line[start+1 : end-1]
		if bytes.IndexByte(text, '\\') >= 0 {
			text, _ = jsontext.AppendUnquote(nil, line[start:end]) // broken Unicode comes out replaced
		}
		found := false
		for _, secret := range secrets {
			if bytes.Contains(text, secret) {
				text, found = bytes.ReplaceAll(text, secret, []byte(maskedText)), true
			}
		}
		if found {
			masked, _ = jsontext.AppendQuote(append(masked, line[copied:start]...), text)
			copied = end
		}
	}
	if masked == nil {
		return line
	}
	return append(masked, line[copied:]...)
}

// nextString returns the bounds of the next JSON string, with its quotes. end is 0 if there is none.
func nextString(line []byte, from int) (start, end int) {
	offset := bytes.IndexByte(line[from:], '"')
	if offset < 0 {
		return 0, 0
	}
	start = from + offset
	for i := start + 1; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			return start, i + 1
		}
	}
	return 0, 0
}

// reader masks what it reads from source, a line at a time.
func (m *masker) reader(source io.Reader) io.Reader {
	if m.login == nil && len(m.spellings()) == 0 {
		return source
	}
	lines := bufio.NewReader(source)
	return &lineReader{readLine: func() ([]byte, error) { return m.readLine(lines) }}
}

func (m *masker) readLine(source *bufio.Reader) (line []byte, err error) {
	const framing = 64 // such as an event's "data: "
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		if len(line) > maxMessageSize+framing {
			return line, errTooLarge // whoever parses it refuses it first
		}
		var part []byte
		part, err = source.ReadSlice('\n')
		line = append(line, part...)
	}
	return maskLine(line, m.spellings()), err
}

// maskingTransport masks the body of every response.
type maskingTransport struct {
	next   http.RoundTripper
	masker *masker
}

func (t maskingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	// A stream may outlast a login that comes later, and so is masked even while there is nothing to find.
	if err == nil && (len(t.masker.spellings()) > 0 || request.Method == http.MethodGet) {
		response.ContentLength = -1
		response.Body = struct {
			io.Reader
			io.Closer
		}{t.masker.reader(response.Body), response.Body}
	}
	return response, err
}
