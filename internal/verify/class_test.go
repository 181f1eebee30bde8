package verify_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestConditionsOnTheCallerAreCheckedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		seat   string
		caller func(now time.Time) *policy.Caller
		reason string
	}{
		"honest":         {"finance", func(now time.Time) *policy.Caller { return &policy.Caller{Seat: "finance", Now: now} }, ""},
		"refused":        {"growth", func(now time.Time) *policy.Caller { return &policy.Caller{Seat: "growth", Now: now} }, "the policy refuses this call: not growth"},
		"another seat":   {"growth", func(now time.Time) *policy.Caller { return &policy.Caller{Seat: "finance", Now: now} }, "another seat, person or time"},
		"another time":   {"finance", func(now time.Time) *policy.Caller { return &policy.Caller{Seat: "finance", Now: now.Add(-time.Hour)} }, "another seat, person or time"},
		"another person": {"finance", func(now time.Time) *policy.Caller { return &policy.Caller{Seat: "finance", Who: "alice", Now: now} }, "another seat, person or time"},
		"no caller":      {"growth", func(time.Time) *policy.Caller { return nil }, "could not judge"},
	} {
		t.Run(name, func(t *testing.T) {
			c := founded()
			changePolicy(c, `tools: {todo_create: {raise: [{when: 'seat == "growth"', refuse: true, reason: not growth}]}}`)
			c.WriteWithFacts(Call(test.seat, "todo_create", 0), policy.Facts{Caller: test.caller(c.Now)})
			if report := judge(t, c, c.WithFacts, verify.Options{}); test.reason == "" {
				require.True(t, report.Valid, report.String())
			} else {
				requireFault(t, report, c.Last, test.reason)
			}
		})
	}
}
