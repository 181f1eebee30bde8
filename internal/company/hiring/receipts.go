package hiring

import (
	"cmp"
	"encoding/json/v2"
	"math"
	"strconv"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// receiptPrefix starts the name of a receipt's record, which ends in its event.
const receiptPrefix = "hire_"

// Receipt is a record of a mandate, a refusal, a delivery or a settlement.
type Receipt struct {
	AuditID int64  `json:"audit_id"`
	At      string `json:"at"`
	Kind    string `json:"kind"`
	// HireID is empty for a call that was refused before there was a hire.
	HireID string `json:"hire_id,omitzero"`
	// Reason is a refused call's code, or the state that a hire ended in unpaid.
	Reason   string          `json:"reason,omitzero"`
	By       string          `json:"by"`
	Evidence *authority.Hire `json:"evidence,omitzero"`
}

// Receipts is the result of receipt_list.
type Receipts struct {
	store.Page[Receipt]
	ChainCheck
}

// ChainCheck is a verdict on the ledger's records from CheckedFrom on.
type ChainCheck struct {
	ChainValid  bool  `json:"chain_valid"`
	CheckedFrom int64 `json:"chain_checked_from"`
}

type receiptListInput struct {
	HireID string `json:"hire_id,omitzero" max:"64" doc:"Only this hire's."`
	store.Paging
}

func (o *Office) listReceipts(c *govern.Call, in receiptListInput) (*Receipts, error) {
	limit, before := cmp.Or(in.Limit, 50), int64(math.MaxInt64)
	if in.Cursor != "" {
		var err error
		if before, err = strconv.ParseInt(in.Cursor, 36, 64); err != nil {
			return nil, store.ErrBadCursor
		}
	}
	if in.HireID != "" {
		h, err := Hires.Get(c.Tx, in.HireID)
		if err != nil {
			return nil, err
		}
		in.HireID = h.ID
	}
	var names []string
	for _, event := range []string{authority.HireMandate, authority.HireRefusal, authority.HireDelivery, authority.HireSettlement} {
		names = append(names, receiptPrefix+event)
	}

	page := new(Receipts)
	found, err := ledger.StepsAndDenials(c.Context(), c.DB(), hireAgent.URN(), names, "gateway_delegate", in.HireID, before, limit+1)
	if len(found) > limit {
		page.NextCursor, found = strconv.FormatInt(found[limit-1].Seq, 36), found[:limit]
	}
	for _, stored := range found {
		page.Items = append(page.Items, readReceipt(stored.Seq, stored.Record))
	}
	if err == nil {
		page.ChainCheck, err = govern.Once(c, "verify", o.CheckChain)
	}
	return page, err
}

// readReceipt shows what it can even of a record that has been tampered with.
func readReceipt(seq int64, sealed []byte) *Receipt {
	var record records.Record
	_ = json.Unmarshal(sealed, &record)
	by, _ := authority.ParseAgent(record.AgentID)
	receipt := &Receipt{AuditID: seq, At: record.Time(), Kind: authority.HireRefusal, By: by.String()}
	if event, _ := authority.Find[authority.Hire](&record); event != nil {
		receipt.Kind, receipt.HireID, receipt.Reason, receipt.Evidence = event.Event, event.ID, event.Reason, event
	} else if len(record.DenyReasons) > 0 {
		receipt.Reason = record.DenyReasons[0]
	}
	return receipt
}
