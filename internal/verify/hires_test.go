package verify_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestForgedHiresAreCaught(t *testing.T) {
	for want, moves := range map[string]string{
		"":                            "certify call mandate dispatch delivery pay settlement",
		"has no mandate and delivery": "certify call mandate dispatch pay",
		"no mandate and":              "call pay",
		"had not certified":           "call mandate",
		"other than what the members": "swap",
		"one dispatch":                "certify call mandate dispatch dispatch",
		"one mandate":                 "certify call delivery",
		"mandate had expired":         "certify call mandate dispatch wait delivery",
		"has not settled":             "certify call mandate dispatch delivery settlement",
		"was not freed":               "call refusal",
		"no call of gateway_delegate": "certify mandate",
	} {
		c := verifytest.Found("chair")
		step := verifytest.Step(authority.System("hire"), "hire_review")
		certification := authority.Certification{CardHash: "card", SkillHashes: []string{"skill"}, ExpiresAt: c.Now.Add(time.Hour)}
		for move := range strings.FieldsSeq(moves) {
			switch move {
			case "certify", "swap":
				terms := c.Propose("integrator", "card_certify", 2, certification.Subject())
				c.Vote(terms, authority.Approve, c.Board...)
				if move == "swap" {
					certification.CardHash = "another"
				}
				c.Write(verifytest.Approved(terms), certification)
			case "call":
				facts := policy.Facts{Payment: &policy.PaymentFacts{Amount: money.FromInt(1), Currency: "USD"}}
				c.WriteWithFacts(verifytest.Call("delivery", "gateway_delegate", 0), facts, authority.Payment{ID: "p", State: lifecycle.PaymentHeld})
			case "pay":
				c.Write(step, authority.Payment{ID: "p", State: lifecycle.PaymentSettled})
			case "wait":
				c.Now = c.Now.Add(time.Minute)
			default:
				c.Write(step, authority.Hire{ID: "h", Event: move, PaymentID: "p", CardHash: "card", SkillHash: "skill", ExpiresAt: c.Now.Add(time.Minute)})
			}
		}
		report, err := verify.Ledger(t.Context(), bytes.NewReader(c.Export), c.Pins, verify.Options{})
		require.NoError(t, err)
		require.Equal(t, want == "", report.Valid, report.String())
		require.Contains(t, report.String(), want)
	}
}
