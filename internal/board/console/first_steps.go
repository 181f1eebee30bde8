package console

import (
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// settlingIn is how long after its first agent a company is still told of steps, which it may never need.
const settlingIn = 7 * 24 * time.Hour

// firstStep is something that a new company has yet to do.
type firstStep struct{ ID, Page, Title, Why string }

func (v *visit) firstSteps() (steps []firstStep, _ error) {
	connected, err := v.firstConnected()
	if err != nil || !connected.IsZero() && v.Now.Sub(connected) > settlingIn {
		return nil, err
	}
	if connected.IsZero() {
		steps = append(steps, firstStep{"connect", "forms/connect", "Connect an agent", "Give a seat to Claude Code, Codex or another MCP client."})
	}
	instructions, instructionsErr := work.Handoffs.List(v.Tx, store.Query{Parent: policy.BoardSeat, Limit: 1})
	if len(instructions.Items) == 0 {
		steps = append(steps, firstStep{"tell", "tell", "Give an instruction", "Tell a seat what to do. You get a report when it ends."})
	}
	budgets, budgetsErr := payments.Budgets.List(v.Tx, store.Query{Limit: 1})
	if len(budgets.Items) == 0 {
		steps = append(steps, firstStep{"budget", "forms/budget", "Set a budget", "Until there is one, agents can pay nothing."})
	}
	return steps, errors.Join(instructionsErr, budgetsErr)
}

// firstConnected returns when the first credential was made, or else the first token. It is zero if neither was.
func (v *visit) firstConnected() (time.Time, error) {
	credentials, err := tokens.Credentials.List(v.Tx, store.Query{OldestFirst: true, Limit: 1})
	if err != nil {
		return time.Time{}, err
	} else if len(credentials.Items) > 0 {
		return credentials.Items[0].CreatedAt, nil
	}
	issued, err := ledger.Search(v.Context(), v.DB(), ledger.Filter{Tool: "token_issue", OldestFirst: true, Limit: 1})
	if len(issued.Records) == 0 {
		return time.Time{}, err
	}
	step, _ := readStep(issued.Records[0])
	return step.At, err
}
