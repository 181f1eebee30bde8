package outbox

import "github.com/bylaw/bylaw/internal/govern"

// waits says why a pending message is held, or why its author's end stops it for good.
func (ch *channel) waits(c *govern.Call, m *Message) (held, stopped string, err error) {
	held, err = ch.hold(c)
	if held != "" || err != nil {
		return held, "", err
	}
	err = c.CheckStanding(m.Answerable)
	switch refusal := govern.AsRefusal(err); {
	case refusal == nil:
		return "", "", err
	case refusal.Code == govern.Quarantined:
		return refusal.Reason, "", nil
	default:
		return "", refusal.Reason, nil
	}
}
