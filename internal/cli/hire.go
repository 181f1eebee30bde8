package cli

import (
	"cmp"
	"crypto/rand"
)

type hireCommand struct {
	seatFlag `embed:""`

	Start    hireStartCommand    `cmd:"" help:"Hire a certified agent for one task."`
	Get      hireGetCommand      `cmd:"" help:"Show a hire and its deliverable."`
	Receipts hireReceiptsCommand `cmd:"" help:"List mandates, refusals, deliveries and settlements."`
}

type hireStartCommand struct {
	cardArg  `embed:""`
	Skill    string `required:"" placeholder:"ID"`
	Task     string `required:"" help:"What to do."`
	Budget   string `required:"" help:"The budget's name or id."`
	Cap      string `required:"" placeholder:"AMOUNT" help:"The most that the agent is paid."`
	Currency string `required:""`
	Expires  string `placeholder:"WHEN" help:"A time, or a length of time such as 30m."`
	Key      string `help:"An idempotency key, which makes the command safe to repeat."`
}

func (c *hireStartCommand) Run(sh *shell, flags *hireCommand) error {
	arguments, err := c.with(toolArgs{
		"skill": c.Skill, "task": c.Task, "budget_id": c.Budget, "budget_cap": c.Cap, "currency": c.Currency,
		"expires_at": deadline(c.Expires), "idempotency_key": cmp.Or(c.Key, rand.Text()),
	})
	if err != nil {
		return err
	}
	return flags.show(sh, "gateway_delegate", arguments)
}

type hireGetCommand struct {
	ID   string `arg:""`
	Wait int    `placeholder:"SECONDS" help:"Wait up to this long, at most 50, for the hire to end."`
}

func (c *hireGetCommand) Run(sh *shell, flags *hireCommand) error {
	return flags.show(sh, "hire_get", toolArgs{"id": c.ID, "wait_seconds": c.Wait})
}

type hireReceiptsCommand struct {
	ID     string `arg:"" optional:"" help:"Only this hire's."`
	Limit  int    `help:"Receipts per page."`
	Cursor string `help:"The next_cursor of the page before."`
}

func (c *hireReceiptsCommand) Run(sh *shell, flags *hireCommand) error {
	return flags.show(sh, "receipt_list", toolArgs{"hire_id": c.ID, "limit": c.Limit, "cursor": c.Cursor})
}
