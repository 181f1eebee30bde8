package company_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func (f *fixture) raise(seat, owner string) string {
	return as[work.Issue](f.do(seat, "issue_create", object{"title": "The numbers are wrong", "description": "By half.", "owner": owner})).ID
}

func TestOnlyItsAuthorRewordsAnIssue(t *testing.T) {
	f := found(t)
	id := f.raise("critic", "growth")
	for _, seat := range []string{"growth", "integrator"} {
		f.Refused(govern.Forbidden, seat, "issue_update", object{"id": id, "title": "All is well"})
		f.Refused(govern.Forbidden, seat, "issue_update", object{"id": id, "description": "Nothing."})
	}
	f.do("growth", "issue_update", object{"id": id, "title": "The numbers are wrong", "resolution": "We recounted."})
	f.do("critic", "issue_update", object{"id": id, "title": "The leads are wrong"})
	require.Regexp(t, `"edited_by":"critic".*"was":\{"title":"The numbers are wrong"\}`, string(f.do("board", "issue_list", object{}).Result))
}

func TestTheAccusedCannotCloseAFindingAlone(t *testing.T) {
	f := found(t)
	for _, accused := range []string{"growth", "integrator"} {
		for _, owner := range []string{accused, ""} {
			id := f.raise("critic", owner)
			for _, state := range []string{"solved", "dropped"} {
				f.Refused(govern.Forbidden, accused, "issue_update", object{"id": id, "state": state})
			}
			f.do(accused, "issue_update", object{"id": id, "owner": "delivery"})
			f.Refused(govern.Forbidden, accused, "issue_update", object{"id": id, "state": "dropped"})
			f.do("critic", "issue_update", object{"id": id, "state": "solved"})
		}
	}
	closed := f.do("integrator", "issue_update", object{"id": f.raise("critic", "growth"), "state": "solved"})
	require.Equal(t, "integrator", as[object](closed)["closed_by"])
	f.requireExecuted(f.Propose("growth", "issue_update", object{"id": f.raise("critic", "growth"), "state": "dropped"}).ID)
}

func TestASeatCannotDismissAnIssueAboutItself(t *testing.T) {
	f := found(t)
	id := f.raise("customer", "growth")
	f.Refused(govern.Forbidden, "growth", "issue_update", object{"id": id, "state": "dropped"})
	f.do("growth", "issue_update", object{"id": id, "state": "solved"})

	f.do("integrator", "metric_define", object{"name": "Leads", "owner": "growth", "target": 10, "direction": "at_least"})
	missed := as[object](f.do("growth", "metric_report", object{"metric": "Leads", "value": 1}))["issue_id"]
	f.Refused(govern.Forbidden, "growth", "issue_update", object{"id": missed, "title": "On target"})
	f.Refused(govern.Forbidden, "growth", "issue_update", object{"id": missed, "state": "solved"})
}

func TestOverwrittenTextIsKeptWithItsEditor(t *testing.T) {
	f := found(t)
	type page = store.Page[struct {
		Revisions []struct {
			EditedBy string            `json:"edited_by"`
			Was      map[string]string `json:"was"`
		} `json:"revisions"`
	}]
	todo := as[govern.ByID](f.do("integrator", "todo_create", object{"title": "First", "owner": "growth"})).ID
	rock := as[govern.ByID](f.do("integrator", "rock_create", object{"title": "Grow", "owner": "growth"})).ID
	for _, text := range []struct{ kind, id, field string }{{"todo", todo, "title"}, {"rock", rock, "note"}, {"issue", f.raise("critic", ""), "resolution"}} {
		f.do("integrator", text.kind+"_update", object{"id": text.id, text.field: "First"})
		for i := range 20 {
			f.do("growth", text.kind+"_update", object{"id": text.id, text.field: fmt.Sprint("Edit ", i)})
		}
		latest := as[page](f.do("critic", text.kind+"_list", object{})).Items[0].Revisions
		require.Len(t, latest, 5)
		require.Equal(t, "Edit 18", latest[0].Was[text.field])
		all := as[page](f.do("critic", text.kind+"_list", object{"id": text.id})).Items[0].Revisions
		require.Len(t, all, 20)
		require.Equal(t, []string{"growth", "First"}, []string{all[19].EditedBy, all[19].Was[text.field]})
	}
}

func TestTheLatestPeriodOfAMetricCounts(t *testing.T) {
	f := found(t)
	for _, periods := range [][2]string{
		{"2030-W10", "2030-W09"}, {"2030-W10", "2030-w9"}, {"2030-W01", "2029-W52"}, {"2030-10", "2030-9"}, {"2030-03-02", "2030-03-01"},
		{"Q1 2030", "Q4 2029"}, {"2030-Q2", "2030-W05"}, {"April 2030", "Mar 2030"}, {"2030", "2029-12"}, {"Sprint 10", "sprint 9"},
		{"2030-H2", "2030-H1"}, {"FY30 Q1", "FY29 Q4"}, {"", "2020-W01"},
	} {
		name, latest, earlier := periods[0]+" "+periods[1], periods[0], periods[1]
		f.do("integrator", "metric_define", object{"name": name, "owner": "growth", "target": 10, "direction": "at_least"})
		report := func(period string, value int) any {
			return as[object](f.do("growth", "metric_report", object{"metric": name, "period": period, "value": value}))["state"]
		}
		require.Equal(t, "off_target", report(latest, 1))
		require.Equal(t, "off_target", report(earlier, 50), name)
		shown := as[store.Page[work.Metric]](f.do("board", "scorecard_get", object{"metric": name})).Items[0]
		require.Equal(t, 1.0, shown.History[0].Value, name)
		require.Equal(t, "on_target", report(latest, 20), "a correction counts")

		f.do("integrator", "issue_update", object{"id": shown.IssueID, "state": "solved"})
		require.Equal(t, "on_target", report(earlier, 2), name)
		require.EqualValues(t, "solved", f.issues()[0].State, "a past period opens no issue")
	}
}
