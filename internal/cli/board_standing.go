package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// standingFlags add a standing approval to a vote. One that is given empty or as zero must not pass for no limit.
type standingFlags struct {
	For    *string `placeholder:"TIME" help:"Also allow this caller's later calls of this tool, for a time such as 1h or 7d."`
	Times  *int    `placeholder:"N" help:"Allow at most this many later calls."`
	When   *string `placeholder:"CEL" help:"Allow only the calls that meet a condition, such as under(facts.path, '/srv/docs')."`
	Choice *int    `placeholder:"N" help:"In place of --when, a choice that 'board show' offers."`
}

// terms returns what the flags add to a vote on the proposal.
func (f standingFlags) terms(p *board.View) (terms authority.StandingTerms, err error) {
	switch {
	case f == standingFlags{}:
		return terms, nil
	case f.Choice != nil && f.When != nil:
		return terms, usageError("give --choice or --when, not both")
	case f.Choice != nil && (*f.Choice < 1 || *f.Choice > len(p.StandingOffers)):
		return terms, usageError("--choice: this proposal has %d choices; see `bylaw board show`", len(p.StandingOffers))
	case f.Choice != nil:
		terms = p.StandingOffers[*f.Choice-1].Terms()
	case f.When != nil && strings.TrimSpace(*f.When) == "":
		return terms, usageError("--when is empty; leave it out to allow any arguments")
	case f.When != nil:
		terms.When = strings.TrimSpace(*f.When)
	}
	if f.Times != nil {
		if *f.Times < 1 {
			return terms, usageError("--times must be 1 or more")
		}
		terms.Times = *f.Times
	}
	if f.For != nil {
		var life policy.Duration
		if life.UnmarshalJSON([]byte(strconv.Quote(*f.For))) != nil {
			return terms, usageError("--for needs a time with a unit, such as 30m, 1h or 7d")
		}
		terms.Seconds = int(life.Std() / time.Second)
	} else if terms.Seconds == 0 {
		return terms, usageError("a standing approval needs --for, such as --for 1h")
	}
	signed, _, err := p.CheckedTerms()
	if err == nil {
		_, err = signed.CheckStanding(terms)
	}
	return terms, err
}

// describeTerms spells out the condition itself, since the words for it are the server's.
func describeTerms(p *board.View, terms authority.StandingTerms) string {
	text := fmt.Sprintf("\nYou also allow %s to call %s without a vote, up to Class %d, %s,\n",
		printable.Line(p.Requester), printable.Line(p.Tool), p.Class, board.Limits(terms))
	if terms.When == "" {
		return text + "  with ANY arguments.\n"
	}
	if at := slices.IndexFunc(p.StandingOffers, func(o board.StandingOffer) bool { return o.When == terms.When }); at >= 0 {
		text += "  in calls " + p.StandingOffers[at].Words.String() + ",\n"
	}
	return text + "  when " + terms.When + "\n"
}

// describeStanding lists the ways to allow calls like the proposal's, or names the approval that came of it.
func describeStanding(p *board.View) string {
	if s := p.Standing; s != nil {
		return fmt.Sprintf("Standing   %s (%s): calls %s, %s; used %s\n", printable.Line(s.ID), printable.Line(s.State), s.Words, board.Limits(s.StandingTerms), s.Used())
	}
	if len(p.StandingOffers) == 0 {
		return ""
	}
	text := "To allow later calls too, add one of these to `vote " + printable.Line(p.ID) + " approve`:\n"
	for i, offer := range p.StandingOffers {
		if len(offer.Signers) == 0 {
			text += fmt.Sprintf("  --choice %d --for 1h  calls %s, for an hour\n", i+1, offer.Words)
		} else {
			text += fmt.Sprintf("  --choice %d           calls %s, %s, as %s signed\n",
				i+1, offer.Words, board.Limits(offer.Terms()), printable.Line(strings.Join(offer.Signers, " and ")))
		}
	}
	return text
}

// standingOutcome says what came of the terms that a member has just signed.
func standingOutcome(p *board.View, terms authority.StandingTerms) string {
	switch s := p.Standing; {
	case terms == authority.StandingTerms{}:
		return ""
	case s != nil && s.State == board.StandingActive:
		return fmt.Sprintf("Calls %s are allowed until %s. To end that: bylaw board standing revoke %s\n", s.Words, s.ExpiresAt.Format(time.RFC3339), printable.Line(s.ID))
	case p.State == lifecycle.ProposalPending:
		return fmt.Sprintf("Later calls are allowed once %d members have signed the same terms.\n", p.Quorum)
	}
	return fmt.Sprintf("No later call is allowed, as that takes the same terms from %d members.\n", p.Quorum)
}

type standingCommand struct {
	List   listStandingCommand   `cmd:"" default:"withargs" help:"List the standing approvals in force."`
	Revoke revokeStandingCommand `cmd:"" help:"End a standing approval at once."`
}

type listStandingCommand struct {
	All bool `help:"Also the latest that are over."`
}

func (c *listStandingCommand) Run(sh *shell, flags *boardCommand) error {
	client, err := flags.reader(sh)
	if err != nil {
		return err
	}
	page, err := member.Get[store.Page[board.StandingView]](sh.ctx, client, "/standing?all="+strconv.FormatBool(c.All))
	if err != nil {
		return err
	}
	if sh.json || len(page.Items) == 0 {
		return sh.result(page, "No standing approvals.\n")
	}
	table := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tCALLER\tTOOL\tCLASS\tUSES\tEXPIRES\tSIGNED BY\tCALLS")
	for _, s := range page.Items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s\t%s\n", printable.Line(s.ID), printable.Line(cmp.Or(s.EndedBecause, s.State)),
			printable.Line(s.Caller), printable.Line(s.Tool), s.Class, s.Used(), s.ExpiresAt.Format(time.RFC3339), printable.Line(strings.Join(s.Signers, ", ")), s.Words)
	}
	return table.Flush()
}

type revokeStandingCommand struct {
	ID string `arg:"" help:"An id from the list."`
}

func (c *revokeStandingCommand) Run(sh *shell, flags *boardCommand) error {
	return flags.order(sh, board.RevokeStandingOrder, c.ID, board.RevokeStandingInput{}, "The standing approval has ended. Such calls wait for a vote again.")
}
