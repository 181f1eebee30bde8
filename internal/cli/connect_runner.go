package cli

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern/tokens"
)

// printForRunner prints a key for each seat, as the variables that `run` reads.
func (c *connectCommand) printForRunner(sh *shell) error {
	if c.Hooks || c.Write || c.Undo || c.Managed || c.Project || c.Client != "json" || c.Tools != "all" {
		return usageError("--runner goes only with --seat and --name")
	}
	a, err := sh.openApp()
	if err != nil {
		return err
	}
	view, err := a.Engine.View(sh.ctx)
	if err != nil {
		return err
	}
	seats := slices.Sorted(maps.Keys(view.Policy.Seats))
	if c.Seat != "" && c.Seat != "all" {
		chosen := strings.Split(c.Seat, ",")
		for _, seat := range chosen {
			if !slices.Contains(seats, seat) {
				return usageError("--seat: %q is not one of %s", seat, strings.Join(seats, ", "))
			}
		}
		seats = chosen
	}
	name := cmp.Or(c.Name, "runner-"+strings.ToLower(rand.Text()[:4]))
	var keys []string
	for _, seat := range seats {
		_, key, err := tokens.Connect(sh.ctx, a.Engine, seat, name)
		if err != nil {
			return err
		}
		keys = append(keys, key)
	}
	sh.notef("These are keys for %s. They are shown only now, and last until `bylaw token revoke %s`.\n", strings.Join(seats, ", "), shellQuote(name))
	variables := struct {
		URL  string `json:"BYLAW_URL"`
		Keys string `json:"BYLAW_SEAT_KEY"`
	}{sh.stableServiceURL(), strings.Join(keys, ",")}
	return sh.result(variables, "export BYLAW_URL=%s\nexport BYLAW_SEAT_KEY=%s\n", shellQuote(variables.URL), variables.Keys)
}
