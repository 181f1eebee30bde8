package app

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/host"
)

// wireHooks follows wireUpstreams, whose private paths it shares.
func wireHooks(_ context.Context, a *App) error {
	var private []string
	for _, path := range a.Gateway.Private {
		// A hook reports where a path leads. The last name need not exist yet.
		absolute, _ := filepath.Abs(path)
		if dir, err := filepath.EvalSymlinks(filepath.Dir(absolute)); err == nil && path != "" {
			private = append(private, filepath.Join(dir, filepath.Base(absolute)))
		}
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil && path != "" {
			private = append(private, resolved)
		}
	}
	a.Engine.RegisterSource(host.NewTools(private))
	(&host.Service{Engine: a.Engine, Tokens: a.Tokens, PublicURL: a.Settings.MCPPublicURL.Parsed}).Mount(a.MCPRoutes)
	a.Reports = append(a.Reports, a.reportHooks)
	return nil
}

func (a *App) reportHooks(ctx context.Context, s *Status) error {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return err
	}
	if view.Policy.Hooks.RecordOnly {
		s.Say("hooks", true, "only recording: the policy holds and refuses none of their actions")
	}
	s.Hooks, err = host.Contacts(view.Tx)
	if err != nil || !slices.ContainsFunc(s.Hooks, func(c host.Contact) bool { return !c.LastCall.IsZero() }) {
		return err
	}
	for _, contact := range s.Hooks {
		who, when := contact.Credential, "has never called"
		if who == "" {
			who = "a bare token"
		}
		if !contact.LastCall.IsZero() {
			when = "last called at " + contact.LastCall.UTC().Format(time.RFC3339)
		}
		s.Say("hooks", false, "%s (%s) %s", who, contact.Seat, when)
	}
	return nil
}
