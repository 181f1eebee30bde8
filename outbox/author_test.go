package outbox_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox"
)

func TestAPostWaitsOutItsAuthorsQuarantineAndFailsOnRevocation(t *testing.T) {
	t.Parallel()
	forum := newReceiver(t, always(http.StatusCreated, `{"id":"1"}`))
	f := start(t, forum.asForum())
	subject := func(content string) args { return args{"subject_content": content, "subject_metadata": args{}} }
	apptest.Call[args](f.Company, "growth", "attest_subject", subject("v1"))
	first, second := f.post("First"), f.post("Second")
	apptest.Call[args](f.Company, "growth", "measure_integrity", subject("v2"))
	require.Equal(t, "growth is quarantined", f.deliver(first.ID).Held)
	require.Equal(t, "growth is quarantined", f.get(first.ID).Waiting)
	require.Empty(t, forum.all())

	apptest.Pass[args](f.Company, "growth", "attest_subject", subject("v2"))
	require.Equal(t, lifecycle.MessageDelivered, f.runDelivery(first.ID))

	_, err := member.Order[args](t.Context(), f.Member("chair"), f.Portals.RevokeOrder(), "growth", attest.RevokeInput{})
	require.NoError(t, err)
	require.Equal(t, lifecycle.MessageFailed, f.runDelivery(second.ID))
	require.Len(t, forum.all(), 1)
	_, err = member.Order[args](t.Context(), f.Member("chair"), outbox.RequeueOrder, second.ID, struct{}{})
	require.NoError(t, err)
	require.Equal(t, lifecycle.MessageDelivered, f.runDelivery(second.ID))
}
