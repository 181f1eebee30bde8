package outbox

import (
	"encoding/json/v2"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// standardFormat is the batch as it is stored, for a program of the operator's own.
const standardFormat = "webhook"

// chatFormat is the request that one chat service takes.
type chatFormat struct {
	// address matches the host and path of the service's own webhooks.
	address *regexp.Regexp
	// limit is in bytes of the body, which are no fewer than the characters that the service counts.
	limit  int
	render func(lines []chatLine) ([]byte, error)
	// prepare, if set, adds what goes outside the body. link is the page that the whole message is about.
	prepare func(address *url.URL, header http.Header, link string)
}

var chatFormats = map[string]chatFormat{
	"slack":      {address: regexp.MustCompile(`^hooks\.slack\.com/`), limit: 40_000, render: slackMessage},
	"mattermost": {address: regexp.MustCompile(`/hooks/[a-z0-9]{26}$`), limit: 16_383, render: mattermostMessage},
	"discord": {
		address: regexp.MustCompile(`/api/(v\d+/)?webhooks/\d+/[^/]+$`), limit: 2000, render: discordMessage,
		// Otherwise Discord reports no error for a message that it does not save.
		prepare: func(address *url.URL, _ http.Header, _ string) {
			query := address.Query()
			query.Set("wait", "true")
			address.RawQuery = query.Encode()
		},
	},
	"teams": {
		address: regexp.MustCompile(`^[^/]+\.(webhook\.office\.com/|(logic\.azure|powerplatform)\.com/.*/triggers/manual/)`), limit: 28_000, render: teamsMessage,
	},
	"ntfy": {
		address: regexp.MustCompile(`^ntfy\.[^/]+/[-\w]+$`), limit: 4000, // a longer one becomes an attachment
		render: func(lines []chatLine) ([]byte, error) { return []byte(plainText.text(lines)), nil },
		prepare: func(_ *url.URL, header http.Header, link string) {
			header.Set("Content-Type", "text/plain; charset=utf-8")
			header.Set("X-Title", "bylaw")
			header.Set("X-Click", link)
		},
	},
}

// formatOf names the format that a webhook's address shows that it takes.
func formatOf(address *url.URL) string {
	for _, name := range []string{"slack", "teams", "ntfy", "discord", "mattermost"} {
		if chatFormats[name].address.MatchString(strings.ToLower(address.Hostname()) + address.Path) {
			return name
		}
	}
	return standardFormat
}

// body spells out as many entries as fit, and shortens the first if even that does not.
func (f chatFormat) body(entries []Entry, consoleURL string) ([]byte, error) {
	for shown, width := min(len(entries), maxChatLines), wholeSpan; ; {
		body, err := f.render(chatLines(entries, consoleURL, shown, width))
		switch {
		case err != nil || len(body) <= f.limit || width == 1:
			return body, err
		case shown > 1:
			shown--
		default:
			width /= 2
		}
	}
}

func slackMessage(lines []chatLine) ([]byte, error) {
	return json.Marshal(struct {
		Text        string `json:"text"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: slackMarkup.text(lines)})
}

// mattermostMessage has no type, as Mattermost refuses one that does not start with custom_.
func mattermostMessage(lines []chatLine) ([]byte, error) {
	return json.Marshal(struct {
		Text string `json:"text"`
	}{markdown.text(lines)})
}

func discordMessage(lines []chatLine) ([]byte, error) {
	const suppressEmbeds = 1 << 2
	type mentions struct {
		Parse []string `json:"parse"`
	}
	return json.Marshal(struct {
		Content         string   `json:"content"`
		AllowedMentions mentions `json:"allowed_mentions"`
		Flags           int      `json:"flags"`
	}{Content: markdown.text(lines), Flags: suppressEmbeds})
}

// cardElement is any part of an Adaptive Card.
type cardElement struct {
	Type     string        `json:"type"`
	Schema   string        `json:"$schema,omitzero"`
	Version  string        `json:"version,omitzero"`
	Body     []cardElement `json:"body,omitempty"`
	Inlines  []cardElement `json:"inlines,omitempty"`
	Actions  []cardElement `json:"actions,omitempty"`
	Text     string        `json:"text,omitzero"`
	FontType string        `json:"fontType,omitzero"`
	Title    string        `json:"title,omitzero"`
	URL      string        `json:"url,omitzero"`
}

// teamsMessage uses text runs, in which a card reads no Markdown.
func teamsMessage(lines []chatLine) ([]byte, error) {
	card := cardElement{Type: "AdaptiveCard", Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Version: "1.2"}
	for _, line := range lines {
		block := cardElement{Type: "RichTextBlock"}
		for _, span := range line.spans {
			// Braces would call the card's DATE and TIME functions.
			run := cardElement{Type: "TextRun", Text: strings.ReplaceAll(span.text, "{", "(")}
			if span.quoted {
				run.Text, run.FontType = "“"+run.Text+"”", "monospace"
			}
			block.Inlines = append(block.Inlines, run)
		}
		if block.Inlines != nil {
			card.Body = append(card.Body, block)
		}
		if line.url != "" {
			card.Body = append(card.Body, cardElement{Type: "ActionSet", Actions: []cardElement{{Type: "Action.OpenUrl", Title: line.label, URL: line.url}}})
		}
	}
	type attachment struct {
		ContentType string      `json:"contentType"`
		ContentURL  *string     `json:"contentUrl"`
		Content     cardElement `json:"content"`
	}
	return json.Marshal(struct {
		Type        string       `json:"type"`
		Attachments []attachment `json:"attachments"`
	}{"message", []attachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}}})
}
