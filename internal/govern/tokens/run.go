package tokens

import (
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Runner is whoever waits for a seat's runs.
type Runner struct {
	govern.Identity
	// ExpiresAt is zero if it holds a credential.
	ExpiresAt time.Time
}

// IdentifyRunner takes a seat's credential or token, but not that of a run or a sub-agent.
func (i *Issuer) IdentifyRunner(c *govern.Call, bearer string) (runner Runner, err error) {
	if strings.HasPrefix(bearer, CredentialPrefix) {
		credential, err := Credentials.Cached(c.Tx, Credentials.NamedID(bearer))
		if err != nil {
			return runner, err
		}
		if credential == nil || credential.State != Active {
			return runner, refuse("the credential is unknown or revoked")
		}
		runner.Identity = govern.Identity{Agent: authority.Seat(credential.Seat), Origin: []string{credential.ID}, Who: credential.Name}
	} else {
		if runner.Identity, err = i.Authenticate(c.Tx, bearer); err != nil {
			return runner, err
		}
		claims, err := i.check(c.Tx, bearer, seatAudience)
		if err != nil {
			return runner, err
		}
		runner.ExpiresAt = claims.ExpiresAt.Time
	}
	switch {
	case !c.Policy.HasSeat(runner.Agent.Name):
		return runner, refuse("the token's seat is not in the policy")
	case runner.Run != "" || runner.Agent.Delegation != "":
		return runner, govern.Refuse(govern.Forbidden, "the token of a run or a sub-agent can get no run")
	case runner.Agent.Name == policy.BoardSeat:
		return runner, govern.Refuse(govern.Forbidden, "the board seat only reads, and has no runs")
	}
	return runner, nil
}

// RunGrant is all that the token of one attempt at a run is made from.
type RunGrant struct {
	ID       string    `json:"id"`
	IssuedAt time.Time `json:"issued_at"`
	// ExpiresAt is in whole seconds.
	ExpiresAt time.Time `json:"expires_at"`
	// Origin is the runner's, so that revoking the runner ends the token.
	Origin []string `json:"origin"`
}

// GrantRun returns a grant that lasts at most this long, and no longer than the runner's own token.
func (r Runner) GrantRun(now time.Time, ttl time.Duration) RunGrant {
	expires := now.Add(ttl).Truncate(time.Second)
	if !r.ExpiresAt.IsZero() && r.ExpiresAt.Before(expires) {
		expires = r.ExpiresAt
	}
	return RunGrant{ID: store.NewID(), IssuedAt: now, ExpiresAt: expires.UTC(), Origin: r.Origin}
}

// SignRun returns a grant's token, which is the same each time.
func (i *Issuer) SignRun(seat, run string, grant RunGrant) (string, error) {
	claims := NewClaims(authority.Seat(seat), grant.IssuedAt, 0)
	claims.ID, claims.ExpiresAt, claims.Origin, claims.Run = grant.ID, jwt.NewNumericDate(grant.ExpiresAt), grant.Origin, run
	return i.Sign(claims)
}

// endedGrants are apart from revoked tokens, since the proposals of a run outlive it.
var endedGrants = store.Table[RunGrant]{
	Kind: "ended_run_token", Unlisted: true, Governing: true,
	Index: func(g *RunGrant) store.Meta { return store.Meta{ID: g.ID, PurgeAt: g.ExpiresAt.Add(time.Hour)} },
}

// EndRun stages the end of a grant's token, on every replica at once.
func EndRun(tx *store.Tx, grant RunGrant) error { return endedGrants.Put(tx, &grant) }

func checkRunEnded(tx *store.Tx, claims *Claims) error {
	if claims.Run == "" {
		return nil
	}
	ended, err := endedGrants.Cached(tx, claims.ID)
	if ended != nil {
		return govern.Refuse(govern.Unauthenticated, "the token's run has ended").WithHint("Stop working. What is left waits for your seat's next run.")
	}
	return err
}
