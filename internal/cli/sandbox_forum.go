package cli

import (
	"net/http"
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/config"
)

// startPracticeForum leaves a forum that is configured alone: a practice key must never post to a real one.
func startPracticeForum(s *stack) error {
	if s.settings.ForumURL.Text != "" {
		return nil
	}
	key, err := s.practiceKey("forum")
	if err != nil {
		return err
	}
	if s.settings.ForumKey == "" {
		s.settings.ForumKey = authority.FormatKey(key)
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
	s.settings.ForumURL = config.NewURL(s.urls.PracticeForumURL + "/api")
	return err
}
