package console_test

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

var (
	inboxEntry     = regexp.MustCompile(`<a id="item-([^"]*)"`)
	laterProposals = regexp.MustCompile(`href="([^"]*)">Later proposals`)
)

// inboxIDs returns the ids of all that a page of the inbox lists above what is decided.
func (f *fixture) inboxIDs(query string) (ids []string, later string) {
	page, _, _ := strings.Cut(f.page(query), `id="decided"`)
	for _, found := range inboxEntry.FindAllStringSubmatch(page, -1) {
		ids = append(ids, found[1])
	}
	if found := laterProposals.FindStringSubmatch(page); found != nil {
		later = found[1]
	}
	return ids, later
}

func (f *fixture) proposeSkill(token, name string) string {
	return apptest.ResultOf[govern.ByID](f.T, f.TryWith(token, "proposal_create", args{
		"tool": "skill_publish", "arguments": args{"name": name, "body": "Do it well."}, "title": "A skill",
	})).ID
}

func TestTheSoonestProposalComesFirstHoweverManyWait(t *testing.T) {
	f := start(t, apptest.Options{})
	token := f.Token("growth")
	var old []string
	for i := range 110 {
		old = append(old, f.proposeSkill(token, fmt.Sprint("old ", i)))
	}
	first, _ := f.inboxIDs("")
	require.Equal(t, old[:100], first)

	apptest.Pass[args](f.Company, "integrator", "policy_update", args{"policy": args{"proposals": args{"ttl": "5h"}}})
	brief := f.proposeSkill(token, "under a shorter TTL")
	require.NoError(t, f.Try("growth", "attest_subject", prompt("v1")).Err())
	delegated := f.proposeSkill(f.delegate(token, "Help", "1").Token, "ends with its grant")
	f.id("growth", "proposal_withdraw", args{"id": old[0]})

	first, later := f.inboxIDs("")
	require.Len(t, first, 100)
	rest, last := f.inboxIDs(later)
	require.Equal(t, slices.Concat([]string{delegated, brief}, old[1:]), slices.Concat(first, rest))
	require.Empty(t, last)
	for query, want := range map[string][]string{"?proposals=-1": first, "?proposals=x": first, "?proposals=5000": nil} {
		got, _ := f.inboxIDs(query)
		require.Equal(t, want, got, query)
	}
}

func TestTheSoonestPaymentComesFirstHoweverManyWait(t *testing.T) {
	f := start(t, apptest.Options{})
	pay := func() string {
		payment := apptest.Call[payments.PaymentView](f.Company, "finance", "payment_intent_execute", f.intent(f.Token("finance"), "Payee "+rand.Text(), "1", "Dues"))
		f.Approve(payment.ProposalID)
		return payment.ID
	}
	for range 100 {
		pay()
	}
	apptest.Pass[args](f.Company, "integrator", "policy_update", args{"policy": args{"payments": args{"objection_window": "10m"}}})
	urgent := pay()
	ids, _ := f.inboxIDs("")
	require.Len(t, ids, 100)
	require.Equal(t, urgent, ids[0])
	f.reads("", "More will appear as these are settled")
}
