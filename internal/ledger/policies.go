package ledger

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// LastPolicy returns the last record of a policy and the document stored beside it, or ErrNotFound.
func LastPolicy(ctx context.Context, db *DB) (seq int64, sealed, document []byte, err error) {
	err = db.QueryRow(ctx, `select seq, record, document from ledger left join policies using (seq)
		where kind = 'policy' order by seq desc limit 1`).Scan(&seq, &sealed, &document)
	return seq, sealed, document, err
}

// PolicyDocument returns the document stored under a digest, or ErrNotFound.
func PolicyDocument(ctx context.Context, db *DB, digest string) ([]byte, error) {
	return queryOne[[]byte](ctx, db, `select document from policies where digest = $1 limit 1`, digest)
}

// CountPolicies counts the policies that have been in force.
func CountPolicies(ctx context.Context, db *DB) (int, error) {
	return queryOne[int](ctx, db, `select count(*) from policies`)
}

// StoredPolicy is a policy with the tool, and any proposal, that set it.
type StoredPolicy struct {
	Tool, Proposal string
	Document       []byte
}

// PoliciesSince returns the policy in force after a record, and each one since.
func PoliciesSince(ctx context.Context, db *DB, seq int64) ([]StoredPolicy, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[StoredPolicy], `
		select tool, coalesce(proposal, ''), document from policies join ledger using (seq)
		where seq >= (select max(seq) from policies where seq <= $1) order by seq`, seq)
}

// judgedCalls finds the agents' calls that the policy decided, newest first. That
// leaves out replays, and calls that were refused for another reason before they
// had a class. Records are canonical, so each member has one spelling to look for.
const judgedCalls = `
	select seq, at, agent, tool, coalesce(` + anyFacts + `, ''), class is not null or facts is not null,
		case when class > 0 then coalesce(substring(record from '"requested_class":(\d)')::int, 0) else 0 end,
		coalesce(proposal, ''), outcome <> 'success'
	from ledger
	where seq >= (select size from head) - $2 and agent like 'urn:bylaw:seat:%'
		and record like '%"action_type":"tool_call"%' and (class is null or record not like '%"decision":"replayed"%')
		and (outcome = 'success' or class is not null or record like '%"deny_reasons":["FORBIDDEN"]%')
	order by seq desc limit $1`

// VisitJudgedCalls visits up to limit of them, among the last searched records. Each is valid only during its visit.
// A call that went to the board counts once, though it left a record when it asked, retried and ran.
func VisitJudgedCalls(ctx context.Context, db *DB, limit, searched int, visit func(*policy.Call)) error {
	var call policy.Call
	var agent authority.Agent
	var urn, facts, proposal string
	var stopped bool
	proposals, undrafted := map[[2]string]bool{}, map[[2]string]int{}
	rows, _ := db.Query(ctx, judgedCalls, limit, searched)
	_, err := pgx.ForEachRow(rows, []any{&call.AuditID, &call.At, &urn, &call.Tool, &facts, &call.Classified, &call.RequestedClass, &proposal, &stopped}, func() error {
		switch key := [2]string{urn, call.Tool}; {
		case proposals[[2]string{proposal, call.Tool}]:
			return nil
		case proposal != "":
			proposals[[2]string{proposal, call.Tool}] = true
			undrafted[key]++
		case stopped && call.Classified && undrafted[key] > 0:
			undrafted[key]--
			return nil
		}
		if err := agent.UnmarshalText([]byte(urn)); err != nil {
			return err
		}
		call.Seat, call.Facts = agent.Name, policy.Facts{}
		if facts != "" {
			if err := json.Unmarshal([]byte(facts), &call.Facts); err != nil {
				return fmt.Errorf("the facts of record %d: %w", call.AuditID, err)
			}
		} else if policy.IsHost(call.Tool) {
			call.Classified = false // its facts are not kept
		}
		visit(&call)
		return nil
	})
	return err
}
