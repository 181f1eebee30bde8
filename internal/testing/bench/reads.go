package bench

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

func init() { register("company", benchLargeCompany) }

const largeCompanyRows = 100_000

// benchLargeCompany compares reads at 100,000 issues with the same at 100, and
// then times the impact report over the calls that made them.
func benchLargeCompany(ctx context.Context, b *bench) error {
	c, err := b.up(ctx, setup{})
	if err != nil {
		return err
	}
	integrator := c.overHTTP(ctx, "integrator")
	agent, err := integrator()
	if err != nil {
		return err
	}
	// The filters pick the oldest rows, which a scan from the newest would reach last.
	for range 50 {
		if _, err := mutate(ctx, agent, "issue_create", args{"title": "An old issue", "owner": "integrator"}); err != nil {
			return err
		}
	}
	read := func(tool string, arguments args) workload {
		return integrator.each(func(ctx context.Context, agent *drive.Client) error { return agent.Do(ctx, tool, arguments, nil) })
	}
	var samples [2][]sample
	for i, more := range []int64{50, largeCompanyRows - 100} {
		if err := integrator.repeat(ctx, more, createIssue); err != nil {
			return err
		}
		// The report is timed first: reads are calls too, and would crowd out those that flip.
		if i == 1 {
			if err := b.timeImpactReport(ctx, agent); err != nil {
				return err
			}
		}
		samples[i], err = b.measure(ctx, 1, read("issue_list", args{}), read("issue_list", args{"owner": "integrator", "state": "open"}), read("get_context", args{}))
		if err != nil {
			return err
		}
	}
	for i, name := range []string{"issue_list", "issue_list, filtered", "get_context"} {
		b.compare(name+" at 100,000 rows, against 100: p50", "ms", samples[1][i].percentile(50), samples[0][i].percentile(50), atMost(1.25))
	}
	return nil
}

func (b *bench) timeImpactReport(ctx context.Context, integrator *drive.Client) error {
	var proposal struct {
		Refers struct {
			Impact struct {
				Calls   int `json:"calls"`
				Flipped int `json:"flipped"`
			} `json:"impact"`
		} `json:"refers"`
	}
	start := time.Now()
	err := integrator.Do(ctx, "proposal_create", args{
		"idempotency_key": newKey(), "title": "Tell the board of each issue", "tool": "policy_update",
		"arguments": jsontext.Value(`{"policy":{"tools":{"issue_create":{"class":1}}}}`),
	}, &proposal)
	if err != nil {
		return err
	}
	if impact := proposal.Refers.Impact; impact.Calls != largeCompanyRows || impact.Flipped < largeCompanyRows-100 {
		return fmt.Errorf("the report replayed %d calls, and %d flipped", impact.Calls, impact.Flipped)
	}
	b.report("impact report over 100,000 calls", "s", time.Since(start).Seconds(), atMost(3))
	return nil
}
