package cli

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type listCommand struct {
	State  string `default:"pending" help:"Another state, or all."`
	Seat   string `help:"Only those of this seat and its sub-agents."`
	Cursor string `help:"Where the page before ended."`
}

func (c *listCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	query := url.Values{"limit": {"200"}, "cursor": {c.Cursor}, "seat": {c.Seat}}
	if c.State != "all" {
		query.Set("state", c.State)
	}
	page, err := member.Get[store.Page[board.View]](sh.ctx, client, "/proposals?"+query.Encode())
	if err != nil {
		return err
	}
	var inbox work.Inbox
	if c.Cursor == "" && (c.State == "all" || c.State == string(lifecycle.ProposalPending)) {
		if inbox, err = readInbox(sh, client); err != nil {
			return err
		}
	}
	if sh.json {
		return sh.printJSON(struct {
			store.Page[board.View]
			work.Inbox
		}{page, inbox})
	}
	return errors.Join(listProposals(sh, page), listMessages(sh, inbox))
}

func listProposals(sh *shell, page store.Page[board.View]) error {
	if len(page.Items) == 0 {
		sh.printf("No proposals.\n")
		return nil
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tCLASS\tSIGNED\tEXPIRES\tREQUESTER\tTOOL\tACTION\tTITLE (THE REQUESTER'S WORDS)")
	for _, p := range page.Items {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d of %d\t%s\t%s\t%s\t%s\t%s\n", p.ID, stateOf(p), p.Class, len(p.Approvals), p.Quorum,
			p.ExpiresAt.Format(time.RFC3339), printable.Line(board.WithWho(requesterOf(p), p.Who)), printable.Line(p.Tool), p.Meaning.Headline, printable.Line(board.OwnTitle(p.Title, p.Tool)))
	}
	if page.NextCursor != "" {
		defer sh.notef("There are more: --cursor %s\n", printable.Line(page.NextCursor))
	}
	return table.Flush()
}

type showCommand struct {
	ID string `arg:""`
}

func (c *showCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	proposal, err := client.Proposal(sh.ctx, c.ID)
	if refusal := govern.AsRefusal(err); refusal != nil && refusal.Code == govern.NotFound {
		return showDiscussion(sh, client, c.ID)
	} else if err != nil {
		return err
	}
	return sh.result(proposal, "%s%s", describeProposal(proposal), describeStanding(proposal))
}

type executeCommand struct {
	ID string `arg:""`
}

func (c *executeCommand) Run(sh *shell, flags *boardCommand) error {
	client, proposal, err := reviewProposal(sh, &flags.memberFlags, c.ID, "Run it now?")
	if err != nil {
		return err
	}
	if proposal, err = member.Order[*board.View](sh.ctx, client, new(board.Board).ExecuteOrder(), proposal.ID, govern.NoInput{}); err != nil {
		return err
	}
	if err := sh.result(proposal, "The proposal is %s.\n", proposal.State); err != nil || proposal.Error == nil {
		return err
	}
	return fmt.Errorf("%s: %s", proposal.Error.Code, proposal.Error.Reason)
}

type withdrawCommand struct {
	ID string `arg:""`
}

func (c *withdrawCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, board.WithdrawOrder, c.ID, board.StateInput{State: lifecycle.ProposalWithdrawn}, "The proposal is withdrawn.")
}

// reviewProposal shows the member the exact action, checked against its digest, and asks.
func reviewProposal(sh *shell, flags *memberFlags, id, question string) (*member.Client, *board.View, error) {
	client, err := flags.signer(sh)
	if err != nil {
		return nil, nil, err
	}
	proposal, err := checkedProposal(sh, client, id)
	if err != nil {
		return nil, nil, err
	}
	return client, proposal, flags.review(sh, describeProposal(proposal), question)
}

// checkedProposal returns a proposal whose digest is that of the action that it shows.
func checkedProposal(sh *shell, client *member.Client, id string) (*board.View, error) {
	proposal, err := client.Proposal(sh.ctx, id)
	if err == nil {
		_, _, err = proposal.CheckedTerms()
	}
	return proposal, err
}

func describeProposal(p *board.View) string {
	var text strings.Builder
	line := func(label, format string, values ...any) {
		fmt.Fprintf(&text, "%-10s %s\n", label, printable.Line(fmt.Sprintf(format, values...)))
	}
	block := func(label string, value jsontext.Value) {
		if shown := printable.JSON("  ", value); shown != "" {
			text.WriteString(label + "\n" + shown)
		}
	}
	line("Proposal", "%s (%s)", p.ID, stateOf(p))
	line("Asks to", "%s. %s", p.Meaning.Headline, p.Meaning.Effect)
	for _, earlier := range p.Precedents {
		line("Before", "%s See proposal %s.", earlier.Summary, earlier.ProposalID)
		if earlier.Objections != "" {
			line("", "Against it: %s", earlier.Objections)
		}
	}
	if !p.RejectedUntil.IsZero() {
		line("Rejection", "the same action is refused until %s, unless a member who rejected it runs `bylaw board lift %s`", p.RejectedUntil.Format(time.RFC3339), p.ID)
	} else if p.LiftedBy != "" {
		line("Rejection", "lifted by %s", p.LiftedBy)
	}
	line("Action", "%s, for %s", p.Tool, p.RequesterID)
	if p.Who != "" {
		line("Who", "the holder of the credential %s", p.Who)
	}
	line("Class", "%d: %s", p.Class, cmp.Or(p.ClassReason, "by the policy"))
	line("Signed", "%d of %d needed; for: %s; against: %s", len(p.Approvals), p.Quorum,
		cmp.Or(strings.Join(p.Approvals, ", "), "nobody"), cmp.Or(strings.Join(p.Rejections, ", "), "nobody"))
	for _, vote := range p.Void {
		line("Void", "%s voted to %s, with a key that has left the board", vote.Member, vote.Vote)
	}
	line("Expires", "%s", p.ExpiresAt.Format(time.RFC3339))
	line("Digest", "%s", p.Digest)
	if p.Subject != "" {
		line("Subject", "%s", p.Subject)
	}
	if session := p.Session; session != nil {
		line("Session", "%s", session.Summary)
		line("Since", "calls that the requester has made on this server since it asked: %d", session.CallsSince)
		for _, call := range session.LatestCalls {
			line("", "#%d %s %s %s", call.AuditID, call.At.UTC().Format(time.RFC3339), call.Tool, string(call.Facts))
		}
	}
	if p.TextRemoved {
		line("Text", "its arguments and result are no longer kept")
	}
	meaning := checkedMeaning(p)
	text.WriteString(describeMeaning(meaning))
	if !meaning.PassagesSuffice {
		block("Exact arguments", p.Arguments)
	}
	var report board.PolicyReport
	if p.Tool == policy.UpdateTool && json.Unmarshal(p.SignedContext, &report) == nil {
		text.WriteString(printable.Block("", report.String()))
	} else {
		block("What they refer to", p.SignedContext)
	}
	if words := strings.TrimSpace(board.OwnTitle(p.Title, p.Tool) + "\n" + p.Rationale); words != "" {
		text.WriteString("The requester says (its own words, which nobody has checked)\n" + printable.Block("  | ", words))
	}
	for _, comment := range p.Comments {
		text.WriteString(printable.Line(comment.Author) + " comments\n" + printable.Block("  | ", comment.Body))
	}
	for _, reason := range p.Reasons {
		text.WriteString(printable.Line(reason.Member+" voted to "+reason.Vote) + ", because\n" + printable.Block("  | ", reason.Text))
	}
	block("Result", p.Result)
	if p.Error != nil {
		line("Error", "%s: %s", p.Error.Code, p.Error.Reason)
	}
	return text.String()
}
