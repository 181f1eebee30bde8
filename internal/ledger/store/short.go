package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

const (
	// ShortAnswer is the size in bytes of an answer that nobody asked to have longer. It is about
	// 4,000 tokens of JSON that is dense with ids and times, and fewer of prose.
	ShortAnswer = 10_000
	// shortItem leaves room for several items on a page that has to be cut.
	shortItem = 1_500
)

// Shorten cuts the JSON of a Page to a ShortAnswer. An item that lost text gets "truncated": true,
// and next_cursor leads to the items that were left out. Any other JSON is returned as it is.
func Shorten(text jsontext.Value) (jsontext.Value, error) {
	var page struct {
		Items      []jsontext.Value `json:"items"`
		NextCursor string           `json:"next_cursor,omitzero"`
		Rest       jsontext.Value   `json:",embed"`
	}
	if len(text) <= ShortAnswer || json.Unmarshal(text, &page) != nil || len(page.Items) == 0 {
		return text, nil
	}
	size, lastID := len(page.Rest), ""
	for i, item := range page.Items {
		var named struct {
			ID string `json:"id"`
		}
		if json.Unmarshal(item, &named) != nil || named.ID == "" {
			return text, nil
		}
		// The last items share what room is left, so that a page of one is not cut more than it must be.
		if short, cut := printable.ShortenJSON(item, max(shortItem, (ShortAnswer-size-200)/(len(page.Items)-i))); cut {
			item = append(short[:len(short)-1], `,"truncated":true}`...)
		}
		if size += len(item); size > ShortAnswer && i > 0 {
			page.Items, page.NextCursor = page.Items[:i], lastID
			break
		}
		page.Items[i], lastID = item, named.ID
	}
	return json.Marshal(page)
}
