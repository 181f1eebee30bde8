package authority

import "github.com/bylaw/bylaw/internal/rules/lifecycle"

// PostSending is only ever in evidence: to agents, a post is pending until an attempt has ended it.
const PostSending lifecycle.MessageState = "sending"

// ActionRequeue is a member's request to try a failed message again.
const ActionRequeue = "requeue"

// Post is the evidence in each record that moves a forum post on.
type Post struct {
	ID string `json:"id"`
	// State is the one that the post is in after the record.
	State lifecycle.MessageState `json:"state"`
}

// Kind implements Evidence.
func (Post) Kind() string { return "post" }

// ActionDrop is a member's request that a failed post never be sent.
const ActionDrop = "drop"
