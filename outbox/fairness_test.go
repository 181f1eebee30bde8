package outbox_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/outbox/notice"
)

func TestOneSeatsFloodNeitherBuriesNorDelaysAnothersNotice(t *testing.T) {
	t.Parallel()
	webhook := newReceiver(t, always(200, "ok"))
	f := start(t, webhook.asWebhook())
	post := func(seat string, count int) {
		require.NoError(t, f.Engine.Do(t.Context(), authority.Seat(seat), "test", func(c *govern.Call) (err error) {
			for i := 0; err == nil && i < count; i++ {
				err = notice.Post(c, notice.Notice{Kind: notice.ProposalWaiting, Text: seat + " asks"})
			}
			return err
		}).Err())
	}
	post("growth", 210)
	post("finance", 1)
	require.Contains(t, strings.Split(f.heard(webhook)[0].Text, "\n")[2], "finance asks")

	// The flood goes on until the quiet between its messages is at its longest.
	for _, quiet := range []time.Duration{2, 4, 8, 16, 32} {
		post("growth", 2)
		f.Advance(quiet * time.Second)
		require.Len(t, f.heard(webhook), 1)
	}
	post("growth", 2)
	f.Advance(2 * time.Second)
	require.Empty(t, f.heard(webhook))
	post("finance", 1)
	heard := f.heard(webhook)
	require.Len(t, heard, 1)
	require.Len(t, heard[0].Data.Notices, 1)
	require.Equal(t, "finance", heard[0].Data.Notices[0].Seat)
}
