package govern_test

import (
	"encoding/json/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAKeyStoredEarlierMatchesForTheWholeSeat(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	id := (&store.Table[struct{}]{Kind: "idempotency_key"}).NamedID(authority.Seat("growth").URN(), "old")
	arguments := c.Engine.Parse("issue_create", []byte(`{"title":"one"}`)).Arguments
	stored, err := json.Marshal(apptest.Args{"id": id, "fingerprint": canon.Hash([]byte(id), []byte("issue_create"), arguments), "result": "first"})
	require.NoError(t, err)
	require.NoError(t, ledger.PutUnrecorded(t.Context(), c.Pool, id, "idempotency_key", stored))

	for _, token := range []string{c.TokenOf("growth", "alice"), c.TokenOf("growth", "bob"), c.Token("growth")} {
		require.JSONEq(t, `"first"`, string(c.TryWith(token, "issue_create", apptest.Args{"title": "one", "idempotency_key": "old"}).Result))
		apptest.RequireRefusal(t, govern.IdempotencyConflict, c.TryWith(token, "issue_create", apptest.Args{"title": "two", "idempotency_key": "old"}).Err())
	}
}

func TestARecordNamesItsRunAndOnlyPlainClaims(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	claims := tokens.NewClaims(authority.Seat("growth"), c.Writer.Now(), time.Hour)
	claims.Run = store.NewID()
	token, err := c.Tokens.Sign(claims)
	require.NoError(t, err)
	ctx := govern.WithClient(t.Context(), "a\x1b[2J<b>", "nightly", "m\xff", string(make([]byte, 1<<20)))
	answer := c.Engine.Call(ctx, token, c.Engine.Parse("issue_list", nil))
	require.NoError(t, answer.Err())

	record := c.Records()[answer.AuditID]
	person := record.Person()
	require.Len(t, person.Session, 64)
	require.Equal(t, records.Person{Client: "a_[2J_b_", ClientVersion: "nightly", Model: "m_", Run: claims.Run, Session: person.Session}, person)
	require.Equal(t, records.NoVersion, record.AgentVersion, "the format allows only a semantic version")
	c.Verify()
}

func TestAnOldKeyLosesItsResultAndStillPreventsASecondEffect(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	call := apptest.Args{"title": `a ,"result": b`, "idempotency_key": "k"}
	require.NoError(t, c.Try("growth", "issue_create", call).Err())
	after := func(days time.Duration) govern.Answer {
		c.Advance(days * 24 * time.Hour)
		_, err := c.Engine.Store().Purge(t.Context())
		require.NoError(t, err)
		return c.Try("growth", "issue_create", call)
	}
	require.True(t, after(29).Replayed())
	apptest.RequireRefusal(t, govern.Conflict, after(2).Err())
	apptest.RequireRefusal(t, govern.Conflict, after(300).Err())
	c.Refused(govern.IdempotencyConflict, "growth", "issue_create", apptest.Args{"title": "another", "idempotency_key": "k"})
	require.Len(t, apptest.Call[store.Page[govern.ByID]](c, "growth", "issue_list", nil).Items, 1)
}
