package lifecycle

// MessageState is where a forum post or a batch of notices stands.
type MessageState string

// The states of a forum post or a batch of notices.
const (
	MessagePending   MessageState = "pending"
	MessageDelivered MessageState = "delivered"
	// MessageFailed has used up its attempts.
	MessageFailed MessageState = "failed"
	// MessageUnknown was pending when the ledger lost records.
	MessageUnknown MessageState = "unknown"
	// MessageDropped had failed, and a member decided not to send it.
	MessageDropped MessageState = "dropped"
)

// Message is the lifecycle of a forum post or a batch of notices.
var Message = Table[MessageState]{
	{nil, MessagePending, "queued"},
	{from(MessagePending), MessageDelivered, "the receiver has it"},
	{from(MessagePending), MessageFailed, "no attempt is left, or its author is revoked"},
	{from(MessagePending), MessageUnknown, "records are lost"},
	{from(MessageFailed, MessageUnknown), MessagePending, "a member requeues it"},
	{from(MessageFailed), MessageDropped, "a member drops it"},
	{from(MessageUnknown), MessageDelivered, "a member resolves it"},
	{from(MessageUnknown), MessageFailed, "a member resolves it"},
}
