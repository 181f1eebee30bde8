package company_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func TestADefaultPageIsShortAndLosesNothing(t *testing.T) {
	f := found(t)
	long := strings.Repeat("é\"\n", 20_000)
	var created, listed []string
	for range 30 {
		created = append([]string{as[work.Issue](f.do("growth", "issue_create", object{"title": "Long", "description": long})).ID}, created...)
	}
	type cut struct {
		work.Issue
		Truncated bool `json:"truncated"`
	}
	for cursor, more := "", true; more; more = cursor != "" {
		answer := f.do("growth", "issue_list", object{"cursor": cursor})
		require.Less(t, len(answer.Result), store.ShortAnswer+200)
		page := as[store.Page[cut]](answer)
		for _, issue := range page.Items {
			require.True(t, issue.Truncated)
			require.True(t, strings.HasPrefix(long, strings.TrimSuffix(issue.Description, "…")))
			listed = append(listed, issue.ID)
		}
		cursor = page.NextCursor
	}
	require.Equal(t, created, listed)

	for _, whole := range []object{{"id": created[0]}, {"limit": 200}} {
		answer := f.do("growth", "issue_list", whole)
		require.Equal(t, long, as[store.Page[work.Issue]](answer).Items[0].Description)
		require.Less(t, len(answer.Result), 1<<20+2*len(long))
	}
	f.Refused(govern.Invalid, "growth", "todo_list", object{"cursor": created[0]})
}

func TestListsFilterByTheLastChange(t *testing.T) {
	f := found(t)
	old, finished := f.assign("integrator", "growth"), f.assign("integrator", "growth")
	f.Advance(time.Minute)
	sweep := f.Writer.Now()
	f.Advance(time.Minute)
	f.do("growth", "handoff_complete", object{"id": finished, "deliverable_refs": object{"page": "docs/1"}})
	ids := func(filter object) (ids []string) {
		for _, h := range as[store.Page[work.Handoff]](f.do("critic", "handoff_list", filter)).Items {
			ids = append(ids, h.ID)
		}
		return ids
	}
	require.Equal(t, []string{finished}, ids(object{"since": sweep}))
	require.Equal(t, []string{old}, ids(object{"until": sweep}))
	require.Len(t, ids(object{"since": sweep.Add(-time.Hour).Format(time.DateOnly), "until": sweep.Add(time.Hour).Format(time.DateOnly)}), 2)
	require.Empty(t, ids(object{"since": sweep.Add(time.Hour)}))
	require.Contains(t, f.Refused(govern.Invalid, "critic", "issue_list", object{"since": "yesterday"}).Reason, "since")
}

func TestADateIsDueByItsEndInTheCompanysZone(t *testing.T) {
	f := found(t, "time_zone: Asia/Tokyo")
	year := f.Writer.Now().Year() + 1
	due := object{"title": "Report", "due_at": fmt.Sprintf("%d-01-08", year)}
	want := time.Date(year, 1, 8, 14, 59, 59, 0, time.UTC)
	require.Equal(t, want, as[work.Todo](f.do("growth", "todo_create", due)).DueAt)
	due["to_seat"] = "delivery"
	require.Equal(t, want, as[work.Handoff](f.do("growth", "handoff_create", due)).DueAt)
	due["due_at"] = "9999-12-31"
	f.do("growth", "handoff_create", due)
}

func TestThePolicyComesInSections(t *testing.T) {
	f := found(t)
	short := string(f.do("growth", "policy_get", nil).Result)
	require.Contains(t, short, `"omitted":["hooks","tools.host__*"]`)
	require.Contains(t, short, `"budget_set"`)
	require.Contains(t, string(f.do("growth", "policy_get", object{"section": "all"}).Result), string(f.View().Policy.JSON))
	require.Contains(t, string(f.do("growth", "policy_get", object{"section": "tools"}).Result), "host__shell")
	require.Contains(t, f.Refused(govern.Invalid, "growth", "policy_get", object{"section": "tool"}).Hint, "tools")
}
