package govern

import (
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// Dates is the part of a list tool's input that picks items by when they last changed.
type Dates struct {
	Since args.Moment `json:"since,omitzero" doc:"Only those last changed at or after this time or date."`
	Until args.Moment `json:"until,omitzero" doc:"Only those last changed before this time, or by the end of this date."`
}

// Narrow returns the query with these dates, in the company's time zone.
func (d Dates) Narrow(c *Call, query store.Query) store.Query {
	query.Since, query.Until = d.Since.Start(c.Policy.Location()), d.Until.After(c.Policy.Location())
	return query
}

// answerRead is Answer for a read. A page of one of bylaw's own lists is short, unless the caller gave a limit or named an item.
func (c *Call) answerRead(result any) (err error) {
	if err := c.Answer(result); err != nil || len(c.answer.Result) <= store.ShortAnswer || c.Tool.Toolset == ToolsetUpstream {
		return err
	}
	var asked struct {
		ID    string `json:"id"`
		Limit int    `json:"limit"`
	}
	if json.Unmarshal(c.Arguments, &asked) == nil && asked.ID == "" && asked.Limit == 0 {
		c.answer.Result, err = store.Shorten(c.answer.Result)
	}
	return err
}
