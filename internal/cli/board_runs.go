package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/runs"
)

type runsCommand struct {
	Seat   string `help:"Only this seat's."`
	State  string `help:"Only those that are running, retrying, completed, failed or stopped."`
	Limit  int    `default:"20" help:"How many, up to 200."`
	Cursor string `help:"Go on from where an earlier list ended."`
}

func (c *runsCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	query := url.Values{"seat": {c.Seat}, "state": {c.State}, "limit": {strconv.Itoa(c.Limit)}, "cursor": {c.Cursor}}
	overview, err := member.Get[runs.Overview](sh.ctx, client, "/runs?"+query.Encode())
	if err != nil {
		return err
	}
	if sh.json || len(overview.Items)+len(overview.Seats) == 0 {
		return sh.result(overview, "No seat has had a runner yet: `bylaw run -- claude` starts one.\n")
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSEAT\tFOR\tSTARTED\tTOOK\tATTEMPTS\tUSD\tTOKENS\tOUTCOME")
	for _, run := range overview.Items {
		outcome := string(run.State)
		if ending := run.Last().Ending(); ending != "" {
			outcome += ": " + ending
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%v\t%d\t%s\t%d\t%s\n", run.ID, run.Seat, run.Cause(), run.StartedAt.Local().Format(time.DateTime),
			cmp.Or(run.EndedAt, time.Now()).Sub(run.StartedAt).Round(time.Second), len(run.Attempts), run.USD, run.Tokens, outcome)
	}
	if overview.NextCursor != "" {
		fmt.Fprintf(table, "There are more: --cursor %s\n", overview.NextCursor)
	}
	fmt.Fprintln(table, "\nTODAY\tRUNS\tUSD\tTOKENS")
	for _, day := range overview.Seats {
		if c.Seat == "" || c.Seat == day.Seat {
			fmt.Fprintf(table, "%s\t%d of %d\t%s of %s\t%d of %d\n", day.Seat,
				day.Used.Attempts, day.Limits.PerDay, day.Used.USD, day.Limits.CostPerDay, day.Used.Tokens, day.Limits.TokensPerDay)
		}
	}
	return table.Flush()
}
