package govern

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"
)

// faultRefusal is the answer to a call that failed with anything but a refusal.
func faultRefusal(err error, recordID string) *Refusal {
	if IsOutage(err) {
		return Refuse(Busy, "the database did not answer, so the call changed nothing").
			WithHint("Wait a moment, then send the same call with the same idempotency_key.")
	}
	return Refuse(Internal, "bylaw failed, and changed nothing; its log names the cause under %s", recordID).
		WithHint("Send the same call again with the same idempotency_key.")
}

// IsOutage reports whether a fault is Postgres being lost, out of reach or too slow.
// AsRefusal must not know of these: a step that is refused gives its payment or hire up.
func IsOutage(err error) bool {
	if _, failed := errors.AsType[*pgconn.ConnectError](err); failed {
		return true
	}
	if answered, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Anything worse than an error ends the session. Class 57 is an intervention, such as a timeout.
		return answered.SeverityUnlocalized != "ERROR" || strings.HasPrefix(answered.Code, "57")
	}
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed {
		return false // JSON that ends early is an unexpected EOF too
	}
	_, cut := errors.AsType[*net.OpError](err)
	return cut || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, context.DeadlineExceeded)
}
