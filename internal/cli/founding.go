package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// foundingPolicy reads the policy that the database gets if it has no company; with
// no path, it is the default. A file that has founded one never stops it from starting.
func (sh *shell) foundingPolicy(path, databaseURL string) (*policy.Policy, error) {
	if path == "" {
		return policy.Default(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !sh.isFounded(databaseURL) {
		return sh.checkPolicy(policy.Default(), path, text, app.OwnTools())
	}
	given, err := policy.Load(text)
	if err != nil {
		sh.notef("bylaw: %s could not found a company today: %v\n", path, err)
		return policy.Default(), nil
	}
	return given, nil
}

// checkPolicy lays a file over a policy, checking its names against the known tools and those of --upstreams.
func (sh *shell) checkPolicy(present *policy.Policy, path string, text []byte, known policy.Catalogue) (*policy.Policy, error) {
	if len(sh.upstreams) > 0 {
		if err := sh.settings.Upstream.Err; err != nil {
			return nil, err
		}
		servers := gateway.Survey(sh.ctx, sh.upstreams, sh.settings.Upstream.Timeout)
		for _, server := range servers {
			if server.Problem != "" {
				sh.notef("bylaw: the rules for %s are not checked, as it could not be listed: %s\n", server.Server, server.Problem)
			}
		}
		gateway.DescribeSurveyed(servers, known)
	}
	next, err := present.CheckYAML(text, known)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return next, nil
}

func (sh *shell) isFounded(databaseURL string) bool {
	if databaseURL == "" {
		return false
	}
	pool, err := ledger.Connect(sh.ctx, databaseURL)
	if err != nil {
		return false
	}
	defer pool.Close()
	head, err := ledger.ReadHead(sh.ctx, pool)
	return err == nil && head.Size > 0
}

// readFounding reads the founding policy as soon as it is known whether there is a
// company, so that a bad file leaves a new data folder without a database.
func (s *stack) readFounding() (err error) {
	if s.founding != nil {
		return nil
	}
	if s.urls.DatabaseURL == "" {
		if _, err := os.Stat(filepath.Join(s.dir, "postgres")); err == nil || s.settings.DatabaseURL != "" {
			return nil
		}
	}
	s.founding, err = s.foundingPolicy(s.policyFile, s.urls.DatabaseURL)
	return err
}
