package lifecycle

// ProposalState is where a proposal stands.
type ProposalState string

// The states of a proposal.
const (
	// ProposalPending waits for votes.
	ProposalPending ProposalState = "pending"
	// ProposalApproved has its quorum, and its action has yet to run or to report.
	ProposalApproved ProposalState = "approved"
	ProposalExecuted ProposalState = "executed"
	ProposalFailed   ProposalState = "failed"
	// ProposalUnknown may have had its outside effect. A member must say whether it did.
	ProposalUnknown   ProposalState = "unknown"
	ProposalRejected  ProposalState = "rejected"
	ProposalExpired   ProposalState = "expired"
	ProposalWithdrawn ProposalState = "withdrawn"
)

// Proposal is the lifecycle of a proposal.
var Proposal = Table[ProposalState]{
	{nil, ProposalPending, "filed"},
	{from(ProposalPending), ProposalApproved, "a quorum approves"},
	{from(ProposalApproved), ProposalPending, "the board changes"},
	{from(ProposalApproved), ProposalExecuted, "its action runs"},
	{from(ProposalPending, ProposalApproved), ProposalFailed, "its action cannot succeed"},
	{from(ProposalPending, ProposalApproved), ProposalUnknown, "an outcome or records are lost"},
	{from(ProposalUnknown), ProposalExecuted, "a member resolves it"},
	{from(ProposalUnknown), ProposalFailed, "a member resolves it"},
	{from(ProposalPending, ProposalApproved), ProposalRejected, "approval is out of reach"},
	{from(ProposalPending, ProposalApproved), ProposalExpired, "its time is up"},
	{from(ProposalPending, ProposalApproved), ProposalWithdrawn, "withdrawn, or its requester is revoked"},
}
