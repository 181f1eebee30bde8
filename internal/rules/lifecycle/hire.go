package lifecycle

// HireState is where a hire stands.
type HireState string

// The states of a hire.
const (
	// HireAwaitingCosign waits for a member to sign its payment.
	HireAwaitingCosign HireState = "awaiting_cosign"
	// HireObjectionWindow is signed, and any member can still stop it.
	HireObjectionWindow HireState = "objection_window"
	// HireMandated has its signed mandate, and has not been sent.
	HireMandated HireState = "mandated"
	// HireDispatching may have reached the agent, so it is never sent again.
	HireDispatching HireState = "dispatching"
	HireWorking     HireState = "working"
	// HireUnknown was sent, and no answer named its task.
	HireUnknown HireState = "unknown"
	// HireDelivered waits for its payment to settle.
	HireDelivered HireState = "delivered"
	HireSettled   HireState = "settled"
	HireFailed    HireState = "failed"
	HireExpired   HireState = "expired"
	HireObjected  HireState = "objected"
	HireCancelled HireState = "cancelled"
)

// Hire is the lifecycle of a hire.
var Hire = Table[HireState]{
	{nil, HireAwaitingCosign, "made at Class 1"},
	{nil, HireObjectionWindow, "made by a proposal"},
	{nil, HireMandated, "made at Class 0"},
	{from(HireAwaitingCosign), HireObjectionWindow, "signed"},
	{from(HireAwaitingCosign, HireObjectionWindow), HireMandated, "its payment is held"},
	{from(HireMandated), HireDispatching, "sent"},
	{from(HireDispatching, HireUnknown), HireWorking, "the agent names its task"},
	{from(HireObjectionWindow, HireMandated, HireDispatching), HireUnknown, "an answer or records are lost"},
	{from(HireDispatching, HireWorking, HireUnknown), HireDelivered, "delivered"},
	{from(HireDelivered), HireSettled, "paid"},
	{from(HireAwaitingCosign, HireObjectionWindow, HireMandated, HireDispatching, HireWorking, HireUnknown, HireDelivered), HireFailed, "failed"},
	{from(HireAwaitingCosign, HireObjectionWindow, HireMandated, HireDispatching, HireWorking, HireUnknown), HireExpired, "its time is up"},
	{from(HireAwaitingCosign, HireObjectionWindow, HireMandated, HireDispatching, HireWorking, HireUnknown, HireDelivered), HireObjected, "objected"},
	{from(HireAwaitingCosign, HireObjectionWindow, HireMandated, HireDispatching, HireWorking, HireUnknown, HireDelivered), HireCancelled, "no longer allowed"},
}
