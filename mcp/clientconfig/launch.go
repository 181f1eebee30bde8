package clientconfig

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The variables of bylaw's entry.
const (
	URLVariable   = "BYLAW_URL"
	KeyVariable   = "BYLAW_SEAT_KEY"
	tokenVariable = "BYLAW_SEAT_TOKEN"
)

// Link is what a client needs to reach bylaw as a seat.
type Link struct {
	// Program is bylaw-agent or bylaw.
	Program string
	// URL is from Client.URL.
	URL string
	Key string
}

// URL returns the service's URL with the wait that the client bears and, if any are given, the toolsets to list.
func (c *Client) URL(service, toolsets string) (string, error) {
	address, err := url.Parse(service)
	if err != nil {
		return "", fmt.Errorf("bylaw's address is not a URL: %w", err)
	}
	query := address.Query()
	if c.Wait > 0 && !query.Has("wait") {
		query.Set("wait", strconv.Itoa(int(c.Wait.Seconds())))
	}
	if toolsets != "" {
		query.Set("toolsets", toolsets)
	}
	address.RawQuery = query.Encode()
	return address.String(), nil
}

// Launch is bylaw's entry, with the members of every client.
type Launch struct {
	Type               string            `json:"type,omitzero"`
	Command            commandLine       `json:"command"`
	Args               []string          `json:"args,omitzero"`
	Env                map[string]string `json:"env,omitzero"`
	Environment        map[string]string `json:"environment,omitzero"`
	Timeout            int64             `json:"timeout,omitzero"`
	Trust              bool              `json:"trust,omitzero"`
	ToolTimeoutSeconds int64             `json:"tool_timeout_sec,omitzero"`
	ApprovalMode       string            `json:"default_tools_approval_mode,omitzero"`
}

// commandLine is written as text if it is only a program.
type commandLine []string

func (c commandLine) MarshalJSON() ([]byte, error) {
	if len(c) == 1 {
		return json.Marshal(c[0])
	}
	return json.Marshal([]string(c))
}

// Setting is one value in one of a client's files.
type Setting struct {
	File  string
	Path  []string
	Value any
	// Append adds the value to the list at Path, unless it is there.
	Append bool
	// Replaces, with Append, takes out the items that have this text.
	Replaces string
	// Optional leaves a file alone that lacks the list, or the object that would hold the value.
	Optional bool
}

func (s Setting) replaces(item jsontext.Value) bool {
	return s.Replaces != "" && strings.Contains(string(item), s.Replaces)
}

// Settings returns what connects the client. The first is bylaw's entry.
func (c *Client) Settings(h Home, link Link) []Setting {
	launch := &Launch{Command: commandLine{link.Program}, Args: []string{"stdio"}, Env: map[string]string{URLVariable: link.URL, KeyVariable: link.Key}}
	if c.complete != nil {
		c.complete(launch)
	}
	file := c.UserFile(h)
	settings := []Setting{{File: file, Path: c.pathTo(EntryName), Value: launch}}
	if c.extras != nil {
		settings = append(settings, c.extras(h, file)...)
	}
	return settings
}

// Snippet returns settings as a file of their own, in the format of the one named.
func Snippet(file string, settings ...Setting) (string, error) {
	d := &document{format: formatOf(file, nil)}
	for _, s := range settings {
		s.Optional = false
		if _, err := d.apply(s); err != nil {
			return "", err
		}
	}
	return string(d.text), nil
}

func encode(value any) (jsontext.Value, error) { return json.Marshal(value, json.Deterministic(true)) }

// ByFile groups settings by their file, in the order that the files first appear.
func ByFile(settings []Setting) (groups [][]Setting) {
	for _, s := range settings {
		if i := slices.IndexFunc(groups, func(group []Setting) bool { return group[0].File == s.File }); i >= 0 {
			groups[i] = append(groups[i], s)
		} else {
			groups = append(groups, []Setting{s})
		}
	}
	return groups
}
