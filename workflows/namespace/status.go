package namespace

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/govern"
)

const queryTimeout = 5 * time.Second

type workflowStatus struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// State is the item's, which the workflow may have yet to see.
	State      string    `json:"state"`
	WorkflowID string    `json:"workflow_id"`
	Running    bool      `json:"running"`
	Stage      string    `json:"stage"`
	Deadline   time.Time `json:"deadline,omitzero"`
}

// StatusTool returns workflow_status.
func StatusTool(temporalClient client.Client) *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "workflow_status", Read: true,
		Description: "Ask what a proposal, payment, handoff, post, delegation or hire waits for, and until when.",
	}, func(c *govern.Call, in govern.ByID) (*workflowStatus, error) {
		item, err := c.Describe(in.ID)
		if err != nil {
			return nil, err
		}
		result := &workflowStatus{ID: in.ID, Kind: item.Kind, State: item.State, Stage: "No workflow is running for this item"}
		result.WorkflowID = WorkflowID(c.LedgerID(), cmp.Or(item.Workflow, item.Kind), strings.ToLower(in.ID))
		if item.Workflow == "" {
			return result, nil
		}
		status, err := govern.Once(c, "query", func(ctx context.Context) (status Status, err error) {
			ctx, cancel := context.WithTimeout(ctx, queryTimeout)
			defer cancel()
			answer, err := temporalClient.QueryWorkflow(ctx, result.WorkflowID, "", QueryStatus)
			if err == nil {
				err = answer.Get(&status)
			}
			return status, err
		})
		switch {
		case is[*serviceerror.NotFound](err):
			result.Stage = "The workflow is about to start"
		case err != nil:
			return nil, govern.Refuse(govern.Busy, "the %s is %s, but its workflow does not answer just now", item.Kind, item.State).
				WithHint("Nothing is lost: workflows catch up. Try again later.")
		default:
			result.Running, result.Stage, result.Deadline = true, status.Stage, status.Deadline
		}
		return result, nil
	})
}
