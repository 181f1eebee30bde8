package cli

import (
	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
)

type upCommand struct {
	upstreamsFlag `embed:""`

	Policy   string `placeholder:"FILE" help:"The policy to found the company with, laid over the default."`
	Sandbox  bool   `help:"Add a practice board, chain, forum and agents for whatever is not configured."`
	AnyPorts bool   `help:"Use free ports in place of the usual ones."`
}

func (c *upCommand) Run(sh *shell) error {
	if err := sh.loadUpstreams(c.Upstreams); err != nil {
		return err
	}
	s := &stack{shell: sh, policyFile: c.Policy, sandbox: c.Sandbox, anyPorts: c.AnyPorts}
	if err := s.start(); err != nil {
		if sh.ctx.Err() != nil {
			return nil // interrupted while starting
		}
		return err
	}
	if err := s.announce(c.Policy); err != nil {
		return err
	}
	// Last, so that whoever waits for the file finds everything said.
	if err := s.publish(); err != nil {
		return err
	}
	return s.wait()
}

func (s *stack) announce(policyFile string) error {
	view, err := s.app.Engine.View(s.ctx)
	if err != nil {
		return err
	}
	s.warnOfIgnoredPolicy(s.app, policyFile, s.founding, view.Policy)
	code, err := s.app.Board.NewClaimCode(s.ctx)
	if err != nil {
		return err
	}
	if s.json {
		urls := s.urls
		urls.DatabaseURL = "" // it holds the password, and output ends up in logs
		return s.printJSON(struct {
			URLs      endpoints `json:",embed"`
			ClaimCode string    `json:"claim_code,omitzero"`
		}{urls, code})
	}

	data := ""
	if s.dataFlag != "" {
		data = " --data " + shellQuote(s.dir)
	}
	s.printf("bylaw is ready.\n\n  MCP          %s\n  Board        %s\n  Temporal     %s\n  Temporal UI  %s\n  Data         %s\n\n",
		s.urls.MCPURL, s.app.ConsoleURL(), s.urls.TemporalAddress, s.urls.TemporalUIURL, s.dir)
	s.announceUpstreams()
	if code != "" {
		s.printClaimCode(s.app, code, data)
	}
	s.announcePractice(data)
	if s.urls.PracticeForumURL != "" {
		s.printf("Posts go to a practice forum: %s\n\n", s.urls.PracticeForumURL)
	}
	s.listPracticeAgents()
	s.printf("Connect an agent:\n  bylaw connect --seat integrator%s\n\n", data)
	s.printf("Or have every seat started when it has work:\n  bylaw run%s -- claude\n\n", data)
	s.printf("An agent with a shell belongs under another OS user: as this one, it could read the keys in the data folder.\n")
	return nil
}

func (sh *shell) printClaimCode(a *app.App, code, flags string) {
	sh.printf("The board is unclaimed, so nothing that needs it can run. Whoever uses this one-time link becomes the chair:\n  %s\n"+
		"Or, with a key file in place of a passkey:\n  bylaw board keygen --key-file chair.json\n  bylaw board claim %s --key-file chair.json%s\n\n",
		console.ClaimLink(a.ConsoleURL(), code), code, flags)
}

func (sh *shell) warnOfIgnoredPolicy(a *app.App, file string, given, inForce *policy.Policy) {
	// A board that was claimed after founding is no difference to speak of.
	if len(given.Board.Members) == 0 {
		if seated, err := given.WithMembers(inForce.Board.Members); err == nil {
			given = seated
		}
	}
	if file != "" && !a.Founded && given.Digest != inForce.Digest {
		sh.notef("bylaw: %s differs from the policy in force, and changes nothing: after founding, only the board can, through `bylaw policy propose`.\n", file)
	}
}
