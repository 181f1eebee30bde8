package app

import (
	"context"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/rail"
	"github.com/bylaw/bylaw/workflows"
)

func wireCompany(_ context.Context, a *App) (err error) {
	a.Treasury = &company.Treasury{Engine: a.Engine, Cosigner: company.BoardCosigner{}}
	if a.Treasury.Rail, err = rail.New(a.Settings.Get("PAYMENT_WEBHOOK_URL"), a.Settings.Get("PAYMENT_WEBHOOK_SECRET")); err != nil {
		return err
	}
	if a.Treasury.RetryDelays, err = a.Settings.RetryDelays(); err != nil {
		return err
	}
	a.Engine.Register(company.Tools...)
	a.Engine.Register(a.Treasury.Tools()...)
	a.Board.Resolvers[company.Payments.Kind] = company.ResolvePayment
	a.Bridge.Orders = append(a.Bridge.Orders, a.Treasury.ObjectOrder())
	a.Workflows = append(a.Workflows, func(registry worker.Registry) {
		registry.RegisterWorkflowWithOptions(workflows.Handoff, workflow.RegisterOptions{Name: company.HandoffWorkflow})
		registry.RegisterActivity(&activities.Handoffs{Engine: a.Engine})
		registry.RegisterWorkflowWithOptions(workflows.Payment, workflow.RegisterOptions{Name: company.PaymentWorkflow})
		registry.RegisterActivity(&activities.Payments{Treasury: a.Treasury})
	})
	return nil
}
