package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
)

// listing is what a server offers, by the name of each action.
type listing struct {
	byName map[string]*offer
	faults map[string]error
	notes  []string
}

func (l *listing) add(o *offer, fault error) {
	if earlier := l.byName[o.name]; fault == nil && earlier != nil && earlier.digest != o.digest {
		fault = errors.New("two tools have this name")
	}
	l.byName[o.name] = o
	if fault != nil {
		l.faults[o.name] = fault
	}
}

// list returns the server's tools and other actions by name, and why any were left out.
func (s *session) list(ctx context.Context, config Config, timeout time.Duration) (listedTools []*offer, leftOut []string, _ *linkError) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimedOut)
	defer cancel()
	texts, err := s.pages(ctx, protocol.MethodToolsList, "tools")
	if err != nil {
		return nil, nil, err
	}
	found := &listing{byName: map[string]*offer{}, faults: map[string]error{}}
	for _, text := range texts {
		o, fault := readListedTool(config.Name, text)
		if !config.Tools.Allows(o.Name) {
			fault = errors.New("its entry in the config turns it off")
		}
		found.add(o, fault)
	}
	s.listOther(ctx, config.Name, found)
	for _, name := range slices.Sorted(maps.Keys(found.byName)) {
		if fault := found.faults[name]; fault == nil {
			listedTools = append(listedTools, found.byName[name])
		} else {
			leftOut = append(leftOut, name+" is left out: "+fault.Error())
		}
	}
	return listedTools, append(leftOut, found.notes...), nil
}

// pages returns the entries that all pages of a list have under a member. With an error, it returns those so far.
func (s *session) pages(ctx context.Context, method protocol.MCPMethod, member string) (entries []jsontext.Value, _ *linkError) {
	var p params
	for pages := 0; pages == 0 || p.Cursor != nil; pages++ {
		response, err := s.send(ctx, s.nextID(), method, p, nil)
		if err != nil {
			return entries, err
		}
		var page struct {
			NextCursor *string                   `json:"nextCursor"`
			Members    map[string]jsontext.Value `json:",embed"`
		}
		var listed []jsontext.Value
		switch {
		case response.Error != nil && response.Error.Code == protocol.METHOD_NOT_FOUND:
			return nil, nil // as tools/list is to a server of resources or prompts alone
		case response.Error != nil:
			return entries, &linkError{reason: fmt.Sprintf("it answered %s with error %d", method, response.Error.Code)}
		case json.Unmarshal(response.Result, &page, lenient) != nil, page.Members[member] != nil && json.Unmarshal(page.Members[member], &listed, lenient) != nil:
			return entries, &linkError{reason: "its list of " + member + " is malformed"}
		}
		entries = append(entries, listed...)
		if len(entries) > maxTools || pages >= maxTools {
			return entries[:min(len(entries), maxTools)], &linkError{reason: fmt.Sprintf("its list has more than %d %s or pages", maxTools, member)}
		}
		p.Cursor = s.nextCursor(p.Cursor, page.NextCursor)
	}
	return entries, nil
}

// nextCursor returns nil after the last page. From revision 2026-07-28 an empty cursor is one like
// any other, but servers that mean none by it are not asked for the same page without end.
func (s *session) nextCursor(sent, received *string) *string {
	if received != nil && *received == "" && (s.version == "" || sent != nil && *sent == "") {
		return nil
	}
	return received
}
