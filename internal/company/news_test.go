package company_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

type withNews struct {
	News     []news.News `json:"news"`
	MoreNews bool        `json:"more_news"`
}

func (f *fixture) news(seat string, done ...string) []news.News {
	f.T.Helper()
	return as[withNews](f.do(seat, "get_context", object{"done": done})).News
}

// onlyNews requires a seat to have one piece of news, and returns it.
func (f *fixture) onlyNews(seat string, kind news.Kind, itemID, state string) news.News {
	f.T.Helper()
	all := f.news(seat)
	require.Len(f.T, all, 1)
	require.Equal(f.T, []string{string(kind), itemID, state}, []string{string(all[0].Kind), all[0].ItemID, all[0].State})
	return all[0]
}

func (f *fixture) assign(from, to string) string {
	f.T.Helper()
	return as[work.Handoff](f.do(from, "handoff_create", object{"to_seat": to, "title": "Write the guide", "due_at": f.Writer.Now().Add(time.Hour)})).ID
}

func TestNewsStaysUntilItIsDealtWith(t *testing.T) {
	f := found(t)
	id := f.assign("integrator", "growth")
	require.Empty(t, f.news("integrator"), "a seat's own action is no news to it")
	for range 2 {
		require.Equal(t, "integrator", f.onlyNews("growth", news.Handoff, id, "open").By)
	}

	f.do("growth", "handoff_decline", object{"id": id, "reason": "No time this week"})
	require.Empty(t, f.news("growth"))
	declined := f.onlyNews("integrator", news.Handoff, id, "declined")
	require.Equal(t, "No time this week", declined.Reason)

	f.news("finance", declined.ID, id)
	f.onlyNews("integrator", news.Handoff, id, "declined")
	require.Empty(t, f.news("integrator", declined.ID))
	require.Empty(t, f.news("integrator"))
	f.Refused(govern.Invalid, "integrator", "get_context", object{"done": []string{"all"}})
}

func TestNewsIsPagedAndExpires(t *testing.T) {
	f := found(t)
	var ids []string
	for range 12 {
		ids = append(ids, f.assign("integrator", "growth"))
	}
	first := as[withNews](f.do("growth", "get_context", nil))
	require.True(t, first.MoreNews)
	require.Equal(t, ids[0], first.News[0].ItemID)
	require.Len(t, f.news("growth", ids[:10]...), 2)

	f.Advance(news.Life + time.Minute)
	_, err := f.Engine.Store().Purge(t.Context())
	require.NoError(t, err)
	require.Empty(t, f.news("growth"))
}

func TestAWaitHearsNewsFromAnotherReplica(t *testing.T) {
	f := found(t)
	other := f.Replica()
	looked, heard := make(chan struct{}, 8), make(chan error)
	go func() {
		tx, growth := other.View().Tx, authority.Seat("growth")
		heard <- news.Await(t.Context(), tx, growth, func() (bool, error) {
			latest, err := news.Latest(tx, growth)
			looked <- struct{}{}
			return latest != nil, err
		})
	}()
	<-looked
	first := f.assign("integrator", "growth")
	require.NoError(t, <-heard)

	answers := make(chan govern.Answer)
	go func() {
		answers <- other.Try("growth", "get_context", object{"wait_seconds": 50, "done": []string{first}})
	}()
	second := f.assign("integrator", "growth")
	waited := apptest.ResultOf[withNews](t, <-answers).News
	require.Len(t, waited, 1)
	require.Equal(t, second, waited[0].ItemID)
}
