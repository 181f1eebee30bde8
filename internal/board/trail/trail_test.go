package trail_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

func read(c *apptest.Company, q trail.Query) (all []trail.Entry) {
	c.T.Helper()
	for {
		page, err := trail.Read(c.T.Context(), c.Pool, q)
		require.NoError(c.T, err)
		all, q.Cursor = append(all, page.Entries...), page.Cursor
		if !page.More {
			return all
		}
	}
}

func TestEntriesSayWhatHappened(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	alice := c.TokenOf("growth", "alice")
	for range 2 {
		require.NoError(t, c.TryWith(alice, "issue_create", args{"title": "a", "idempotency_key": "k"}).Err())
	}
	refusal := c.TryWith(alice, "budget_set", nil).Refusal
	require.NoError(t, c.TryWith(alice, "attest_subject", args{"subject_content": "a", "subject_metadata": args{}}).Err())
	for _, content := range []string{"a", "b"} {
		require.NoError(t, c.TryWith(alice, "measure_integrity", args{"subject_content": content, "subject_metadata": args{}}).Err())
	}
	only := func(outcome string) trail.Entry {
		found := read(c, trail.Query{Who: "alice", Outcome: outcome})
		require.Len(t, found, 1, outcome)
		return found[0]
	}
	require.True(t, only("replay").Replay)
	require.True(t, only("drift").Drift)
	require.Equal(t, refusal.Reason, only("denied").Reason)
	require.Equal(t, "growth", only("FORBIDDEN").Seat)

	for query, code := range map[trail.Query]govern.Code{
		{Outcome: "fine"}: govern.Invalid, {Who: "\x00"}: govern.Invalid, {Cursor: "x"}: govern.Invalid, {Last: -1}: govern.Invalid,
		{Cursor: "100000"}: govern.Conflict, {Cursor: "1-another"}: govern.Conflict,
	} {
		_, err := trail.Read(t.Context(), c.Pool, query)
		apptest.RequireRefusal(t, code, err)
	}
}

func TestASearchFindsWhatAScanDoesFromEitherEndAndFromAnyCursor(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	holders := []string{c.TokenOf("growth", "alice"), c.TokenOf("growth", "bob"), c.TokenOf("finance", "alice"), c.Token("growth")}
	for i := range 80 {
		c.TryWith(pick(holders...), pick("issue_list", "todo_list", "nothing"), nil)
		if i%20 == 0 {
			c.Advance(time.Second)
		}
	}
	all := read(c, trail.Query{})
	for range 40 {
		q := trail.Query{Seat: pick("", "growth", "finance"), Who: pick("", "alice", "bob"), Tool: pick("", "issue_list", "nothing"), Outcome: pick("", "success", "denied")}
		q.Since, q.Until = all[random.IntN(40)].Time, all[40+random.IntN(40)].Time
		is := func(asked, has string) bool { return asked == "" || asked == has }
		var want []trail.Entry
		var numbers []int64
		for _, e := range all {
			if is(q.Seat, e.Seat) && is(q.Who, e.Who) && is(q.Tool, e.Tool) && is(q.Outcome, e.Outcome) && !e.Time.Before(q.Since) && e.Time.Before(q.Until) {
				want, numbers = append(want, e), append(numbers, e.AuditID)
			}
		}
		require.Equal(t, want, read(c, q), "%+v", q)

		filter, err := q.Filter()
		require.NoError(t, err)
		require.Equal(t, numbers, inSmallPages(c, filter, true))
		slices.Reverse(numbers)
		require.Equal(t, numbers, inSmallPages(c, filter, false))
		if len(want) > 3 {
			q.Last = 3
			require.Equal(t, want[len(want)-3:], read(c, q))
			q.Cursor = want[1].Cursor
			require.Equal(t, want[2:], read(c, q))
		}
	}
}

func inSmallPages(c *apptest.Company, filter ledger.Filter, oldestFirst bool) (numbers []int64) {
	filter.OldestFirst, filter.Limit = oldestFirst, 3
	for {
		found, err := ledger.Search(c.T.Context(), c.Pool, filter)
		require.NoError(c.T, err)
		for _, record := range found.Records {
			numbers = append(numbers, record.Seq)
		}
		switch {
		case !found.More:
			return numbers
		case oldestFirst:
			filter.First = found.Next
		default:
			filter.Before = found.Next
		}
	}
}

func TestAMemberFollowsAnotherReplicasCallsAndNoAgentCan(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	elsewhere, chair := c.Replica(), c.Member("chair")
	query := trail.Query{Seat: "growth", Wait: true}
	_, err := member.Get[trail.Page](t.Context(), &member.Client{URL: chair.URL, Session: c.Token("board")}, query.Path())
	apptest.RequireRefusal(t, govern.Unauthenticated, err)

	// An hour's wait ends only by a notification.
	head, err := ledger.ReadHead(t.Context(), c.Pool)
	require.NoError(t, err)
	grown := make(chan error, 1)
	go func() { grown <- c.Writer.AwaitGrowth(t.Context(), head.Size, time.Hour) }()
	require.Eventually(t, func() (followed bool) {
		return c.Pool.QueryRow(t.Context(), `select followed_until > at from head`).Scan(&followed) == nil && followed
	}, time.Minute, 5*time.Millisecond)
	require.NoError(t, elsewhere.Try("finance", "issue_list", nil).Err())
	require.NoError(t, <-grown)

	const calls = 20
	go func() {
		for i := range calls {
			elsewhere.Try("growth", fmt.Sprint("tool", i), nil)
		}
	}()
	for seen := 0; seen < calls; {
		page, err := member.Get[trail.Page](t.Context(), chair, query.Path())
		require.NoError(t, err)
		for _, entry := range page.Entries {
			require.Equal(t, fmt.Sprint("tool", seen), entry.Tool)
			seen++
		}
		query.Cursor = page.Cursor
	}
}

func TestAMemberEndsACredential(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	alice, bob, chair := c.TokenOf("integrator", "alice"), c.TokenOf("integrator", "bob"), c.Member("chair")
	filed := apptest.ResultOf[govern.ByID](t, c.TryWith(alice, "proposal_create", args{"tool": "vto_update", "arguments": args{"vto": args{"focus": "a"}}, "title": "A plan"}))
	_, err := member.Order[tokens.Revocation](t.Context(), chair, tokens.RevokeOrder(nil), "nobody", struct{}{})
	apptest.RequireRefusal(t, govern.NotFound, err)

	revoked, err := member.Order[tokens.Revocation](t.Context(), chair, tokens.RevokeOrder(nil), "alice", struct{}{})
	require.NoError(t, err)
	require.Len(t, revoked.Credentials, 1)
	require.Equal(t, lifecycle.ProposalWithdrawn, c.Proposal(filed.ID).State)
	apptest.RequireRefusal(t, govern.Unauthenticated, c.TryWith(alice, "issue_list", nil).Err())
	require.NoError(t, c.TryWith(bob, "issue_list", nil).Err())

	listed, err := member.Get[store.Page[tokens.Credential]](t.Context(), chair, "/credentials")
	require.NoError(t, err)
	states := map[string]string{}
	for _, credential := range listed.Items {
		states[credential.Name] = credential.State
	}
	require.Equal(t, map[string]string{"alice": tokens.Revoked, "bob": tokens.Active}, states)
	c.Verify()
}
