package govern

import (
	"github.com/bylaw/bylaw/internal/ledger"
)

// faultRefusal is the answer to a call that failed with anything but a refusal.
func faultRefusal(err error, recordID string) *Refusal {
	if ledger.IsOutage(err) {
		return Refuse(Busy, "the database did not answer, so the call changed nothing").
			WithHint("Wait a moment, then send the same call with the same idempotency_key.")
	}
	return Refuse(Internal, "bylaw failed, and changed nothing; its log names the cause under %s", recordID).
		WithHint("Send the same call again with the same idempotency_key.")
}
