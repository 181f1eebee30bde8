package govern

import "time"

// Progress is what a step tells its workflow about the item. It lands in the
// workflow's history, so it holds no agent's text and no secret.
type Progress struct {
	State string `json:"state"`
	// Done is set once the item needs its workflow no more.
	Done bool `json:"done,omitempty"`
	// Deadline, if set, is when the workflow must look again by itself. Wait is how
	// far off that was by the database's clock, which Temporal's may differ from.
	Deadline time.Time     `json:"deadline,omitzero"`
	Wait     time.Duration `json:"wait,omitempty"`
}

// Until returns the progress of an item that must be looked at again at a deadline.
func (c *Call) Until(state string, deadline time.Time) Progress {
	return Progress{State: state, Deadline: deadline, Wait: deadline.Sub(c.Now)}
}
