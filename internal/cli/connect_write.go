package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/mcp/clientconfig"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// connected is what `connect --write` did.
type connected struct {
	Credential string   `json:"credential"`
	Written    []string `json:"written"`
	// Moved are now behind bylaw, and Left are still the client's own, each with its Problem.
	Moved []gateway.Surveyed `json:"moved"`
	Left  []gateway.Surveyed `json:"left"`
	// ProposalID is that of the rules for the moved servers' tools.
	ProposalID string `json:"proposal_id,omitzero"`
}

func (c *connectCommand) write(sh *shell, setup *clientconfig.Setup, home clientconfig.Home) error {
	link, err := c.link(sh, setup.Client)
	if err != nil {
		return err
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	var done connected
	if err := c.moveServers(sh, setup, &done); err != nil {
		return err
	}
	if err := c.writeEntry(sh, a, setup, home, link, &done); err != nil {
		return err
	}
	if done.ProposalID, err = proposeRules(sh, a, setup.Client, done.Moved); err != nil {
		sh.notef("bylaw: the servers' rules could not be proposed, so every call waits for the board: %v\n`bylaw upstreams --new` drafts them for `bylaw policy propose`.\n", err)
	}
	if sh.json {
		return sh.printJSON(done)
	}
	done.print(sh, setup.Client, a.ConsoleURL())
	c.adviseOnManaged(sh)
	return nil
}

// writeEntry saves the client's files with a credential in them, and leaves no other of the setup's in force.
func (c *connectCommand) writeEntry(sh *shell, a *app.App, setup *clientconfig.Setup, home clientconfig.Home, link clientconfig.Link, done *connected) error {
	credential, key, err := c.reuseCredential(sh, a, setup)
	if err != nil {
		return err
	}
	var made, replaced string
	if credential == nil {
		if credential, key, err = c.newCredential(sh, a); err != nil {
			return err
		}
		made, replaced = credential.ID, setup.Credential()
		setup.SetCredential(made)
	}
	link.Key, done.Credential = key, credential.Name
	hooks, err := c.hookSettings(setup.Client, home, link)
	if err == nil {
		err = setup.Apply(slices.Concat(setup.Client.Settings(home, link), hooks)...)
	}
	if err == nil {
		done.Written, err = setup.Save()
	}
	switch {
	case err == nil:
		return revokeCredential(sh, a, replaced)
	case len(done.Written) == 0:
		return errors.Join(err, revokeCredential(sh, a, made))
	}
	return fmt.Errorf("only some files were written, which --undo takes back: %w", err)
}

// reuseCredential returns the one in the client's entry, if it is what was asked for.
func (c *connectCommand) reuseCredential(sh *shell, a *app.App, setup *clientconfig.Setup) (*tokens.Credential, string, error) {
	key, err := setup.Key()
	if err != nil || key == "" {
		return nil, "", err
	}
	found, err := tokens.Credentials.Find(a.Engine.Store().Begin(sh.ctx), tokens.Credentials.NamedID(key))
	if found == nil || found.State != tokens.Active || found.Seat != c.Seat || cmp.Or(c.Name, found.Name) != found.Name {
		return nil, "", err
	}
	return found, key, nil
}

func revokeCredential(sh *shell, a *app.App, id string) error {
	if id == "" {
		return nil
	}
	_, err := a.Tokens.Revoke(sh.ctx, a.Engine, authority.Operator, id)
	return err
}

// moveServers moves each server that bylaw can list, so that the client loses none that works.
func (c *connectCommand) moveServers(sh *shell, setup *clientconfig.Setup, done *connected) error {
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	entries, shared, err := setup.Servers(folder)
	if err != nil {
		return err
	}
	if c.Project {
		entries, shared = append(entries, shared...), nil
	}
	for _, entry := range shared {
		done.Left = append(done.Left, gateway.Surveyed{Server: entry.Name, Problem: "others may share " + entry.File + ": --project moves it too"})
	}
	env := clientconfig.Environment{Lookup: sh.settings.LookupEnv}
	configs := make([]gateway.Config, len(entries))
	for i, entry := range entries {
		if entry.Name, err = setup.NameFor(entry, env); err != nil {
			return err
		}
		configs[i] = gateway.ConfigOf(entry, env.Lookup)
	}
	for i, found := range gateway.Survey(sh.ctx, configs, sh.settings.Upstream.Timeout) {
		if len(found.Tools) == 0 && len(found.LeftOut) > 0 {
			found.Problem = "bylaw could serve none of its tools: " + found.LeftOut[0]
		}
		if found.Problem != "" {
			done.Left = append(done.Left, found)
			continue
		}
		if err := setup.Move(entries[i]); err != nil {
			return err
		}
		if needs := entries[i].Resolve(env).Needs; len(needs) > 0 {
			found.Notes = append(found.Notes, "`bylaw up` needs in its environment or .env: "+strings.Join(needs, ", "))
		}
		done.Moved = append(done.Moved, found)
	}
	return sh.ctx.Err()
}

// proposeRules files the drafted rules for tools that have none, as a seat that may ask to change the policy.
func proposeRules(sh *shell, a *app.App, client *clientconfig.Client, servers []gateway.Surveyed) (id string, err error) {
	const tool = "policy_update"
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return "", err
	}
	servers = gateway.WithoutRules(servers, view.Policy)
	if !slices.ContainsFunc(servers, func(s gateway.Surveyed) bool { return len(s.Tools) > 0 }) {
		return "", nil
	}
	patch, err := policy.ParsePatch([]byte(gateway.Draft(servers)))
	if err != nil {
		return "", err
	}
	seats := slices.DeleteFunc(slices.Sorted(maps.Keys(view.Policy.Seats)), func(seat string) bool { return !view.Policy.Permits(seat, tool) })
	if len(seats) == 0 {
		return "", errors.New("no seat may propose a change of policy")
	}
	grant, err := a.Tokens.Issue(sh.ctx, a.Engine, seats[0], time.Minute)
	if err != nil {
		return "", err
	}
	arguments, err := json.Marshal(struct {
		Key      string            `json:"idempotency_key"`
		Proposal board.CreateInput `json:",embed"`
	}{rand.Text(), board.CreateInput{
		Tool: tool, Arguments: fmt.Appendf(nil, `{"policy":%s}`, patch), Title: "Rules for the servers of " + client.Title,
		Rationale: "Drafted by `bylaw connect --write`. A tool is at Class 0 only if its server says that it only reads, which nobody has checked.",
	}})
	if err != nil {
		return "", err
	}
	answer := a.Engine.Call(sh.ctx, grant.Token, a.Engine.Parse("proposal_create", arguments))
	if err := answer.Err(); err != nil {
		return "", err
	}
	var filed board.View
	err = json.Unmarshal(answer.Result, &filed)
	return filed.ID, err
}

func (done *connected) print(sh *shell, client *clientconfig.Client, consoleURL string) {
	if len(done.Written) == 0 {
		sh.printf("%s is connected already, and nothing has changed.\n", client.Title)
	} else {
		sh.printf("%s is connected, once you restart it. Written:\n  %s\n", client.Title, strings.Join(done.Written, "\n  "))
	}
	for i, server := range done.Moved {
		if i == 0 {
			sh.printf("\nNow behind bylaw, for every seat and in every folder:\n")
		}
		sh.printf("  %s\n", printable.Line(strings.Join(slices.Concat([]string{fmt.Sprintf("%s; tools: %d", server.Server, len(server.Tools))}, server.Notes, server.LeftOut), "; ")))
	}
	for i, server := range done.Left {
		if i == 0 {
			sh.printf("\nStill the client's own, and not governed:\n")
		}
		sh.printf("  %s\n", printable.Line(server.Server+": "+server.Problem))
	}
	data := ""
	if sh.dataFlag != "" {
		data = " --data " + shellQuote(sh.dataFlag)
	}
	if done.ProposalID != "" {
		sh.printf("\nEvery call to these servers waits for the board until it passes their rules, which let reads run at once.\n"+
			"Review them in the console, at %s, or with:\n  bylaw board vote %s approve%s\n", consoleURL, done.ProposalID, data)
	}
	adviseOnPrompt(sh, client)
	sh.printf("\nTo go back:\n  bylaw connect --client %s --undo%s\n", client.Name, data)
}

// undoConnect restores the files first, which needs no company.
func undoConnect(sh *shell, setup *clientconfig.Setup) error {
	credential := setup.Credential()
	done, err := setup.Undo()
	if err != nil {
		return err
	}
	text := "bylaw has changed none of " + setup.Client.Title + "'s files.\n"
	if len(done.Restored) > 0 {
		text = setup.Client.Title + " has its own servers back, once you restart it. Restored:\n  " + strings.Join(done.Restored, "\n  ") + "\n"
	}
	if len(done.Kept) > 0 {
		text += printable.Line("These were edited in bylaw's "+clientconfig.UpstreamsFile+", and stay there too: "+strings.Join(done.Kept, ", ")) + "\n"
	}
	if credential != "" {
		a, err := sh.openApp()
		if err == nil {
			err = revokeCredential(sh, a, credential)
		}
		if err != nil {
			return fmt.Errorf("the files are restored, but their credential still needs `bylaw token revoke %s`: %w", credential, err)
		}
		text += "Its credential is revoked.\n"
	}
	return sh.result(done, "%s", text)
}
