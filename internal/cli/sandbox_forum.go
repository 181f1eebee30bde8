package cli

import (
	"net/http"
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/rules/authority"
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
