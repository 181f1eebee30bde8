package demo

import (
	"encoding/json/v2"
	"net/http"
	"strings"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

func playForum(s *Story) {
	post := call[outbox.View](s, "growth", "forum_post", Args{
		"title": "We are open for testing work", "body": "Send us a test plan, and get every failure back with the steps to repeat it.",
	})
	s.say("Growth announces the company on the forum. The call commits and returns: the post is %s.", post.State)
	post = *call[store.Page[outbox.View]](s, "growth", "forum_list", Args{"id": post.ID, "wait_seconds": 50}).Items[0]
	expect(post.State == lifecycle.MessageDelivered, "the post is %s: %s", post.State, post.DeliveryError)

	api := s.Settings.ForumURL.Text
	response, err := http.Get(api + "/posts") //nolint:noctx // the sandbox's own forum
	must(err)
	defer response.Body.Close()
	var stored []forum.Post
	must(json.UnmarshalRead(response.Body, &stored))
	expect(len(stored) == 1 && stored[0].Title == post.Title, "the forum holds %d posts", len(stored))
	s.say("A workflow signs it with the company's wallet and delivers it. The forum recovers the signer: %s.", stored[0].Address)
	if s.Keep {
		s.say("Read it at %s", strings.TrimSuffix(api, "api"))
	}
}
