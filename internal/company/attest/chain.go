package attest

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const (
	recordsPerPage = 200
	// shortPage is below store.ShortAnswer, as hashes and signatures take many tokens.
	shortPage = 8_000
)

type serverInfo struct {
	Server          string `json:"server"`
	Version         string `json:"version"`
	ProtocolVersion string `json:"protocol_version"`
	LedgerID        string `json:"ledger_id"`
	Issuer          string `json:"issuer_public_key"`
	Agent           string `json:"agent"`
	PortalState     string `json:"portal_state"`
}

func (s *Service) serverInfoTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "get_server_info", Read: true,
		Description: "Get the server's version, the public key that signs artifacts and bundles, and your portal's state.",
	}, func(c *govern.Call, _ govern.NoInput) (*serverInfo, error) {
		portal, err := s.ShowPortal(c, c.Caller())
		return &serverInfo{
			Server: "bylaw", Version: s.Version, ProtocolVersion: authority.ArtifactVersion, LedgerID: c.LedgerID(),
			Issuer: s.issuerHex(), Agent: portal.Agent, PortalState: string(portal.State),
		}, err
	})
}

func initChainTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "init_chain", Read: true,
		Description: "Get the ledger's first record. The chain began when the company was founded, so this changes nothing.",
	}, func(c *govern.Call, _ govern.NoInput) (jsontext.Value, error) {
		genesis, err := ledger.Read(c.Context(), c.DB(), 0)
		return genesis.Record, err
	})
}

// MaxVerified is how many records one call checks, however long the ledger is.
const MaxVerified = 50_000

// ChainVerdict is the result of verify_chain.
type ChainVerdict struct {
	Valid    bool   `json:"chain_valid"`
	Verified int64  `json:"events_verified"`
	BrokenAt *int64 `json:"broken_at"`
	Reason   string `json:"reason,omitzero"`
	// NextEndSeq, if set, is the first record that was checked. The verdict says nothing of those before it.
	NextEndSeq int64  `json:"next_end_seq,omitzero"`
	NotChecked string `json:"not_checked,omitzero"`
}

type verifyChainInput struct {
	EndSeq int64 `json:"end_seq,omitzero" min:"1"`
}

func (s *Service) verifyChainTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "verify_chain", Read: true, AnswerBytes: 1 << 20,
		Description: "Check the hash chain and seals of the last 50,000 records, up to end_seq.",
	}, func(c *govern.Call, in verifyChainInput) (*ChainVerdict, error) {
		return govern.Once(c, "verify", func(ctx context.Context) (*ChainVerdict, error) { return s.VerifyChain(ctx, in.EndSeq, MaxVerified) })
	})
}

// VerifyChain checks up to count records that end with endSeq or, if that is zero, with the newest.
func (s *Service) VerifyChain(ctx context.Context, endSeq, count int64) (*ChainVerdict, error) {
	db := s.Engine.Writer().Pool()
	head, err := ledger.ReadHead(ctx, db)
	if err != nil {
		return nil, err
	}
	end := head.Size
	if endSeq > 0 {
		end = min(end-1, endSeq) + 1
	}
	first := max(0, end-count)
	verdict := &ChainVerdict{Valid: true, Verified: end - first, NextEndSeq: first}
	if first > 0 {
		verdict.NotChecked = fmt.Sprintf("The %d records before these. Call again with next_end_seq as end_seq; `bylaw verify` checks all.", first)
	}
	err = ledger.CheckLinks(ctx, db, head, s.LedgerKey, first, end)
	if fault, broken := errors.AsType[*records.Fault](err); broken {
		verdict.Valid, verdict.BrokenAt, verdict.Reason = false, &fault.Record, fault.Reason
		verdict.Verified = min(max(0, fault.Record-first), verdict.Verified)
		return verdict, nil
	}
	return verdict, err
}

// pageOfRecords returns records in order, from a sequence number or the cursor.
func pageOfRecords(c *govern.Call, paging store.Paging, from int64, which ledger.Selection) (page store.Page[jsontext.Value], err error) {
	if paging.Cursor != "" {
		if from, err = strconv.ParseInt(paging.Cursor, 10, 64); err != nil {
			return page, store.ErrBadCursor
		}
	}
	limit := cmp.Or(paging.Limit, recordsPerPage)
	found, err := which.From(c.Context(), c.DB(), from, limit+1)
	if len(found) > limit {
		page.NextCursor, found = strconv.FormatInt(found[limit].Seq, 10), found[:limit]
	}
	size := 0
	for i, stored := range found {
		if size += len(stored.Record); paging.Limit == 0 && i > 0 && size > shortPage {
			page.NextCursor = strconv.FormatInt(stored.Seq, 10)
			break
		}
		page.Items = append(page.Items, new(jsontext.Value(stored.Record)))
	}
	return page, err
}

type chainEventsInput struct {
	StartSeq int64  `json:"start_seq,omitzero" min:"0"`
	EndSeq   *int64 `json:"end_seq,omitzero" min:"0" doc:"The last sequence number to include."`
	store.Paging
}

func chainEventsTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "get_chain_events", Read: true, AnswerBytes: 1 << 20,
		Description: "List the ledger's signed records, oldest first. An audit_id is a sequence number.",
	}, func(c *govern.Call, in chainEventsInput) (store.Page[jsontext.Value], error) {
		if in.EndSeq != nil { // the caller has said how much it wants
			in.Limit = cmp.Or(in.Limit, recordsPerPage)
		}
		return pageOfRecords(c, in.Paging, in.StartSeq, ledger.UpTo(*cmp.Or(in.EndSeq, new(int64(math.MaxInt64)))))
	})
}

type receiptsInput struct {
	ArtifactHash string `json:"artifact_hash,omitzero" max:"64" doc:"Only the receipts of this artifact."`
	ForAgent
	store.Paging
}

func receiptsTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "get_receipts", Read: true, AnswerBytes: 1 << 20,
		Description: "List the signed receipts of your measurements and drift, oldest first. A receipt_id is a record_id.",
	}, func(c *govern.Call, in receiptsInput) (page store.Page[jsontext.Value], err error) {
		agent, err := in.resolve(c)
		if err != nil {
			return page, err
		}
		if in.ArtifactHash == "" {
			return pageOfRecords(c, in.Paging, 0, ledger.ReceiptsOf(PortalID(agent)))
		}
		artifact, err := artifacts.Find(c.Tx, artifactID(strings.ToLower(in.ArtifactHash)))
		if err != nil {
			return page, err
		} else if artifact == nil {
			return page, govern.Refuse(govern.NotFound, "no artifact has that artifact_hash").WithHint("get_portal_state has an agent's.")
		}
		return pageOfRecords(c, in.Paging, 0, ledger.ReceiptsUnder(PortalID(artifact.Agent), artifactID(artifact.Hash), artifact.Hash))
	})
}

// Checkpointed is the result of create_checkpoint.
type Checkpointed struct {
	Root       string `json:"merkle_root"`
	Size       int64  `json:"events_checkpointed"`
	Checkpoint string `json:"checkpoint"`
}

func (s *Service) checkpointTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "create_checkpoint", Read: true,
		Description: "Get a signed checkpoint of the whole ledger. Whoever keeps it can later prove that a record was cut or changed.",
	}, func(c *govern.Call, in ForAgent) (*Checkpointed, error) {
		if _, _, err := s.target(c, in); err != nil {
			return nil, err
		}
		snapshot, err := govern.Once(c, "checkpoint", s.Tree.Checkpoint)
		if err != nil {
			return nil, err
		}
		reference := authority.ReferTo(snapshot.Checkpoint)
		return &Checkpointed{Root: reference.Root, Size: reference.Size, Checkpoint: reference.Note}, nil
	})
}

// target returns the agent that an input names, if the caller may act on it.
func (s *Service) target(c *govern.Call, in ForAgent) (authority.Agent, lineage, error) {
	agent, err := in.resolve(c)
	if err != nil {
		return agent, nil, err
	}
	line, err := s.supervisedLineage(c, agent)
	return agent, line, err
}
