package app

import (
	"context"
	"net/http"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
)

// wireVoice lets members speak to agents, and read what agents send them.
func wireVoice(a *App) {
	a.Bridge.Orders = append(a.Bridge.Orders, work.Orders...)
	a.BridgeRoutes.HandleFunc("GET /messages", a.Bridge.Read(func(c *govern.Call, _ *http.Request) (any, error) { return work.ReadInbox(c.Tx) }))
	a.BridgeRoutes.HandleFunc("GET /items/{id}", a.Bridge.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return work.ShowDiscussion(c, r.PathValue("id"))
	}))
	a.Reports = append(a.Reports, func(ctx context.Context, s *Status) error {
		open, err := work.Questions.Count(a.Engine.Store().Begin(ctx), work.MessageOpen)
		if open > 0 {
			s.Say("questions", false, "%d wait for an answer: `bylaw board list`", open)
		}
		return err
	})
}
