package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

type policyCommand struct {
	Show    policyShowCommand    `cmd:"" help:"Print the policy in force."`
	Check   policyCheckCommand   `cmd:"" help:"Check a policy file, and print what it would change."`
	Propose policyProposeCommand `cmd:"" help:"As a member, propose the change in a policy file."`
	Upgrade policyUpgradeCommand `cmd:"" help:"Print, as a change to propose, what the built-in default has and the policy in force lacks."`
}

func (sh *shell) policyInForce() (*policy.Policy, error) {
	a, err := sh.openApp()
	if err != nil {
		return nil, err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return nil, err
	}
	return view.Policy, nil
}

type policyUpgradeCommand struct{}

func (*policyUpgradeCommand) Run(sh *shell) error {
	inForce, err := sh.policyInForce()
	if err != nil {
		return err
	}
	upgrade, err := inForce.Upgrade()
	if err != nil {
		return err
	}
	if string(upgrade.Patch) == "{}" {
		return sh.result(upgrade, "# The policy in force lacks nothing of the built-in default.\n")
	}
	head := "# What the built-in default has and the policy in force lacks. Save it, review it\n# with `bylaw policy check FILE`, and file it with `bylaw policy propose FILE`.\n"
	if len(upgrade.Removed) > 0 {
		head += "# This company removed these tools' rules, which made them Class 2 for every seat.\n# To keep that, leave them out: " + strings.Join(upgrade.Removed, ", ") + "\n"
	}
	if strings.Contains(upgrade.YAML, "keep_arguments:") {
		head += "# With trail.keep_arguments, bylaw starts to keep the arguments of agents' calls for members to read.\n"
	}
	return sh.result(upgrade, "%s%s", head, upgrade.YAML)
}

type policyShowCommand struct {
	Default bool `help:"Print the built-in default, with its comments."`
}

func (c *policyShowCommand) Run(sh *shell) error {
	if c.Default {
		return sh.result(jsontext.Value(policy.Default().JSON), "%s", policy.DefaultYAML())
	}
	inForce, err := sh.policyInForce()
	if err != nil {
		return err
	}
	text, err := inForce.YAML()
	if err != nil {
		return err
	}
	return sh.result(jsontext.Value(inForce.JSON), "# Digest: %s\n%s", inForce.Digest, printable.Block("", strings.TrimSpace(string(text))))
}

type policyCheckCommand struct {
	upstreamsFlag `embed:""`

	File     string `arg:"" help:"YAML to lay over the company's policy or, with no company yet, over the default."`
	Founding bool   `help:"Lay it over the default, even if there is a company."`
}

func (c *policyCheckCommand) Run(sh *shell) error {
	if err := sh.loadUpstreams(c.Upstreams); err != nil {
		return err
	}
	report, err := c.againstCompany(sh)
	against := "the policy in force"
	if errors.Is(err, errNoCompany) {
		var founding *policy.Policy
		if founding, err = sh.foundingPolicy(c.File, ""); err == nil {
			report, against = board.ReportWithoutCalls(policy.Default(), founding), "the default policy"
		}
	}
	if err != nil {
		return err
	}
	return sh.result(report, "The file is valid. Against %s:\n%s", against, printable.Block("", report.String()))
}

func (c *policyCheckCommand) againstCompany(sh *shell) (*board.PolicyReport, error) {
	if c.Founding {
		return nil, errNoCompany
	}
	text, _, err := readPatch(c.File)
	if err != nil {
		return nil, err
	}
	a, err := sh.openApp()
	if err != nil {
		return nil, err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return nil, err
	}
	known, err := view.KnownTools()
	if err != nil {
		return nil, err
	}
	candidate, err := sh.checkPolicy(view.Policy, c.File, text, known)
	if err != nil {
		return nil, err
	}
	return board.ReportOn(sh.ctx, a.Pool, view.Policy, candidate)
}

func readPatch(path string) (text []byte, patch jsontext.Value, err error) {
	if text, err = os.ReadFile(path); err != nil {
		return nil, nil, err
	}
	if patch, err = policy.ParsePatch(text); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, patch, nil
}

type policyProposeCommand struct {
	memberFlags `embed:""`

	File      string `arg:"" help:"YAML to lay over the policy in force."`
	Title     string `help:"One line for the other members."`
	Rationale string `help:"Why they should agree."`
}

func (c *policyProposeCommand) Run(sh *shell) error {
	_, patch, err := readPatch(c.File)
	if err != nil {
		return err
	}
	client, err := c.signer(sh)
	if err != nil {
		return err
	}
	if c.Title == "" {
		c.Title = "Change the policy as in " + filepath.Base(c.File)
	}
	proposal, err := member.Order[board.View](sh.ctx, client, board.ProposeOrder, "", struct {
		Policy    jsontext.Value `json:"policy"`
		Title     string         `json:"title"`
		Rationale string         `json:"rationale,omitzero"`
	}{patch, c.Title, c.Rationale})
	if err != nil {
		return err
	}
	var report board.PolicyReport
	if err := json.Unmarshal(proposal.SignedContext, &report); err != nil {
		return fmt.Errorf("read the proposal's report: %w", err)
	}
	return sh.result(proposal, "%s\nFiled as a Class %d proposal. Filing is not a vote; it needs %d, with:\n  bylaw board vote %s approve\n",
		printable.Block("", report.String()), proposal.Class, proposal.Quorum, printable.Line(proposal.ID))
}
