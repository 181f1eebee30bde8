package verify_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestAClientsActionsAreCheckedAgain(t *testing.T) {
	var permitted records.Record
	permit := func(c *Company, program, phase string) {
		before := len(c.Export)
		c.WriteWithFacts(inPhase(Call("delivery", "host__shell", 0), phase), policy.Facts{Arguments: map[string]any{"project": "/p", "parts": []any{map[string]any{"program": program}}}})
		require.NoError(t, json.Unmarshal(c.Export[before:], &permitted))
	}
	report := func(c *Company, seat string) {
		record := Step(authority.Seat(seat), "host_outcome")
		record.ActionDetail.ParentCallID = permitted.RecordID
		c.Write(record, authority.ClientReport{Tool: "host__shell", Outcome: "success"})
	}
	for reason, write := range map[string]func(*Company){
		"":                    func(c *Company) { permit(c, "ls", records.PhasePre); report(c, "delivery") },
		"but was Class 2":     func(c *Company) { permit(c, "ssh", records.PhasePre) },
		"can only permit":     func(c *Company) { permit(c, "ls", records.PhasePost) },
		"names no project":    func(c *Company) { c.Write(inPhase(Call("delivery", "host__shell", 0), records.PhasePre)) },
		"was not permitted":   func(c *Company) { permit(c, "ls", records.PhasePre); report(c, "growth") },
		"was reported before": func(c *Company) { permit(c, "ls", records.PhasePre); report(c, "delivery"); report(c, "delivery") },
	} {
		t.Run(reason, func(t *testing.T) {
			c := founded()
			write(c)
			if verdict := judge(t, c, c.WithFacts, verify.Options{}); reason == "" {
				require.True(t, verdict.Valid, verdict.String())
			} else {
				requireFault(t, verdict, c.Last, reason)
			}
		})
	}
}

func inPhase(record records.Record, phase string) records.Record {
	record.RecordPhase = phase
	return record
}
