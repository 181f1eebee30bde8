package activities

import "context"

// FetchForum takes in the forum's next posts, and returns how many were new.
func (a *Activities) FetchForum(ctx context.Context) (int, error) {
	defer heartbeat(ctx)()
	return a.Sentinel.Fetch(ctx)
}
