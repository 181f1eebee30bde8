package cli

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/app"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/sandbox/forum"
	"github.com/bylaw/bylaw/internal/web"
)

// startPracticeForum leaves a forum that is configured alone: a practice key must never post to a real one.
func startPracticeForum(s *stack) error {
	if s.settings.Get("FORUM_API_BASE") != "" {
		return nil
	}
	key, err := s.practiceKey("forum")
	if err != nil {
		return err
	}
	if s.settings.Get("COMPANY_FORUM_PRIVATE_KEY") == "" {
		s.settings["COMPANY_FORUM_PRIVATE_KEY"] = authority.FormatKey(key)
	}
	journal, err := os.OpenFile(filepath.Join(s.dir, "sandbox", "forum.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	s.onClose(func() { _ = journal.Close() })
	practice, err := forum.New(journal)
	if err != nil {
		return err
	}
	s.urls.PracticeForumURL, err = s.servePractice("forum", func(string) (http.Handler, error) { return practice, nil })
	s.settings["FORUM_API_BASE"] = s.urls.PracticeForumURL + "/api"
	return err
}

// servePractice serves a part of the sandbox, on the port that it had last time if it can, and returns its URL.
func (s *stack) servePractice(part string, build func(url string) (http.Handler, error)) (url string, err error) {
	err = s.ports.onAnyPort(part, func(addr string) (string, error) {
		listener, err := s.listen("the practice "+part, addr, "--sandbox")
		if err != nil {
			return "", err
		}
		url = app.LocalURL(listener.Addr().String())
		handler, err := build(url)
		if err != nil {
			return "", err
		}
		ctx, stop := context.WithCancel(context.WithoutCancel(s.ctx))
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			_ = web.Serve(ctx, listener, handler) // its callers report a practice server that has stopped
		}()
		s.onClose(func() { stop(); <-stopped })
		return listener.Addr().String(), nil
	})
	return url, err
}
