package workflows

import "go.temporal.io/sdk/workflow"

const (
	// fetchesPerRun keeps a history short, whatever the forum sends. The next run goes on from the cursor.
	fetchesPerRun = 20
	fetchAttempts = 3
)

// Sentinel fetches the forum's new posts until there are none, and returns their number.
// The cursor commits with the posts, so a run can end anywhere.
func Sentinel(ctx workflow.Context) (total int, err error) {
	ctx = outside(ctx, "Fetch the posts after the cursor", fetchAttempts)
	for range fetchesPerRun {
		var taken int
		if err := workflow.ExecuteActivity(ctx, steps.FetchForum).Get(ctx, &taken); err != nil || taken == 0 {
			return total, err
		}
		total += taken
	}
	return total, nil
}
