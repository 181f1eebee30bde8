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

// list returns the server's tools by name, from all pages, and why any were left out.
func (s *session) list(ctx context.Context, config Config, timeout time.Duration) (listedTools []*offer, leftOut []string, _ *linkError) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimedOut)
	defer cancel()
	byName, faults := map[string]*offer{}, map[string]error{}
	var p params
	for pages, count := 0, 0; pages == 0 || p.Cursor != nil; pages++ {
		response, err := s.send(ctx, s.nextID(), protocol.MethodToolsList, p, nil)
		if err != nil {
			return nil, nil, err
		}
		var page struct {
			Tools      []jsontext.Value `json:"tools"`
			NextCursor *string          `json:"nextCursor"`
		}
		switch {
		case response.Error != nil && response.Error.Code == protocol.METHOD_NOT_FOUND:
			return nil, nil, nil // a server of resources or prompts alone
		case response.Error != nil:
			return nil, nil, &linkError{reason: fmt.Sprintf("it answered tools/list with error %d", response.Error.Code)}
		case json.Unmarshal(response.Result, &page, lenient) != nil:
			return nil, nil, &linkError{reason: "its list of tools is malformed"}
		}
		count += len(page.Tools)
		if count > maxTools || pages >= maxTools {
			return nil, nil, &linkError{reason: fmt.Sprintf("its list has more than %d tools or pages", maxTools)}
		}
		for _, text := range page.Tools {
			o, fault := readListedTool(config.Name, text)
			if !config.Tools.Allows(o.Name) {
				fault = errors.New("its entry in the config turns it off")
			}
			if earlier := byName[o.name]; fault == nil && earlier != nil && earlier.digest != o.digest {
				fault = errors.New("two tools have this name")
			}
			byName[o.name] = o
			if fault != nil {
				faults[o.name] = fault
			}
		}
		p.Cursor = s.nextCursor(p.Cursor, page.NextCursor)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if faults[name] == nil {
			listedTools = append(listedTools, byName[name])
		} else {
			leftOut = append(leftOut, name+" is left out: "+faults[name].Error())
		}
	}
	return listedTools, leftOut, nil
}

// nextCursor returns nil after the last page. From revision 2026-07-28 an empty cursor is one like
// any other, but servers that mean none by it are not asked for the same page without end.
func (s *session) nextCursor(sent, received *string) *string {
	if received != nil && *received == "" && (s.version == "" || sent != nil && *sent == "") {
		return nil
	}
	return received
}
