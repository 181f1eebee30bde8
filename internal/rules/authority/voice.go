package authority

// Actions of a Request in which a member speaks to agents, or asks the board for a call.
const (
	ActionTell    = "tell"
	ActionAnswer  = "answer"
	ActionComment = "comment"
	// ActionPropose is for a change to the policy. The target of ActionProposeCall starts with its tool's name.
	ActionPropose     = "propose"
	ActionProposeCall = "propose_call"
)
