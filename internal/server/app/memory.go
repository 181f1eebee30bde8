package app

import (
	"context"
	"net/http"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/server/memory"
	"github.com/bylaw/bylaw/internal/server/web"
)

// Agents, members and workflows each have a budget of their own, so that none can take another's room.
const (
	// partyShare fits two of the largest requests.
	partyShare     = 2 * web.MaxRequestSize
	memoryPatience = 10 * time.Second
)

// admitAgents shares a budget among seats. All callers without a good token in their header are one more party.
func (a *App) admitAgents(next http.Handler) http.Handler {
	budget := &memory.Budget{Total: 3 * partyShare, Share: partyShare, Patience: memoryPatience}
	return web.Admit(budget, func(r *http.Request) string {
		bearer := web.Bearer(r)
		if strings.HasPrefix(bearer, tokens.CredentialPrefix) { // a hook sends that
			if found, _ := tokens.Credentials.Cached(a.Engine.Store().Begin(r.Context()), tokens.Credentials.NamedID(bearer)); found != nil {
				return found.Seat
			}
		}
		if agent, err := a.Engine.Identify(r.Context(), bearer); err == nil {
			return agent.Name
		}
		return ""
	}, next)
}

// admitMembers keeps large bodies, which anyone can send, apart from what members read, vote on and stop.
func admitMembers(next http.Handler) http.Handler {
	budget := &memory.Budget{Total: 2 * partyShare, Share: partyShare, Patience: memoryPatience}
	return web.Admit(budget, func(r *http.Request) string {
		if r.ContentLength < 0 || r.ContentLength > memory.Free {
			return "senders"
		}
		return "members"
	}, next)
}

// admitActivities keeps approved work apart from the other steps of workflows.
type admitActivities struct {
	interceptor.WorkerInterceptorBase
	budget *memory.Budget
}

func newAdmitActivities() *admitActivities {
	return &admitActivities{budget: &memory.Budget{Total: 2 * partyShare, Share: partyShare}}
}

func (a *admitActivities) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &admitActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, a.budget}
}

type admitActivity struct {
	interceptor.ActivityInboundInterceptorBase
	budget *memory.Budget
}

func (a *admitActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	leased, lease := a.budget.Open(ctx, func() string {
		if name := activity.GetInfo(ctx).ActivityType.Name; name == "CastVotes" || strings.HasPrefix(name, "Execute") {
			return "approved"
		}
		return "steps"
	})
	defer lease.Close()
	return a.Next.ExecuteActivity(leased, in)
}
