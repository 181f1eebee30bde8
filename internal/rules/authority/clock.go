package authority

import (
	"fmt"
	"time"
)

// ClockStep is the evidence that the recorder's clock went back. Its record is a
// pause, so nothing runs at the earlier time without a member's signature.
type ClockStep struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Kind implements Evidence.
func (ClockStep) Kind() string { return "clock_step" }

func (s ClockStep) String() string {
	return fmt.Sprintf("the database's clock went back from %s to %s", s.From.UTC().Format(time.RFC3339), s.To.UTC().Format(time.RFC3339))
}
