package authority

// TurnedAway is the evidence that an approved action's receiver declined it unseen,
// as with HTTP 429. It is in the record of that answer, and gives the approval back.
type TurnedAway struct {
	ProposalID string `json:"proposal_id"`
}

// Kind implements Evidence.
func (TurnedAway) Kind() string { return "turned_away" }
