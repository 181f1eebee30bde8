package app

import (
	"context"

	"github.com/bylaw/bylaw/internal/company"
)

func wireCompany(_ context.Context, a *App) error {
	a.Engine.Register(company.Tools...)
	return nil
}
