package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/govern"
)

// Notices runs for as long as the board has a webhook. It gathers what the board
// should hear into bulletins, each of which gets a Delivery.
func Notices(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	for {
		desk, err := step[govern.Progress](l, "Gather the notices, and a digest of Class 1 actions", messages.GatherNotices)
		switch {
		case err != nil:
			return "", err
		case desk.Done && l.wake.Len() == 0:
			return l.end(desk.State)
		}
		if err := l.wait(desk, "Waiting for a notice, or the time of the next bulletin"); err != nil {
			return "", err
		}
	}
}
