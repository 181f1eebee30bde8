package lifecycle

// HandoffState is where a handoff stands.
type HandoffState string

// The states of a handoff.
const (
	HandoffOpen     HandoffState = "open"
	HandoffAccepted HandoffState = "accepted"
	// HandoffOverdue has passed its deadline, and has an issue for the integrator.
	HandoffOverdue   HandoffState = "overdue"
	HandoffCompleted HandoffState = "completed"
	HandoffDeclined  HandoffState = "declined"
	HandoffCancelled HandoffState = "cancelled"
)

// Handoff is the lifecycle of a handoff.
var Handoff = Table[HandoffState]{
	{nil, HandoffOpen, "created"},
	{from(HandoffOpen), HandoffAccepted, "the receiver accepts"},
	{from(HandoffOpen, HandoffAccepted), HandoffOverdue, "its deadline passes"},
	{from(HandoffOpen, HandoffAccepted, HandoffOverdue), HandoffCompleted, "the receiver completes"},
	{from(HandoffOpen, HandoffAccepted, HandoffOverdue), HandoffDeclined, "the receiver declines"},
	{from(HandoffOpen, HandoffAccepted, HandoffOverdue), HandoffCancelled, "the sender cancels"},
	{from(HandoffCompleted), HandoffOpen, "it is sent back"},
}
