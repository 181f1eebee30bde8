package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	maxExamples = 3
	// maxFlips keeps a report small enough to read, and to sign.
	maxFlips = 200
	// minAdvisedTTL is the least time in which members can be expected to vote.
	minAdvisedTTL = Duration(10 * time.Minute)
)

// Decision is what a policy makes of a call: "class 0" to "class 4", or one of these.
type Decision string

// Decisions other than a class.
const (
	Forbidden Decision = "forbidden"
	Refused   Decision = "refused" // a condition refuses the call, or errors on its facts
	Unknown   Decision = "unknown" // permitted, but the class depends on facts that were not kept
)

var classDecisions = [MaxClass + 1]Decision{"class 0", "class 1", "class 2", "class 3", "class 4"}

// Call is a recorded call, as far as a policy sees it.
type Call struct {
	AuditID        int64
	At             time.Time
	Seat, Tool     string
	RequestedClass int
	Facts          Facts
	// Classified is false for a call that was refused before its facts were read.
	Classified bool
}

// Impact reports what a change of policy would have done to recorded calls.
type Impact struct {
	Calls   int      `json:"calls"`   // replayed
	Flipped int      `json:"flipped"` // of those, decided otherwise
	Flips   []Flip   `json:"flips"`   // loosening first, then by count
	Omitted int      `json:"omitted_kinds,omitzero"`
	Notes   []string `json:"notes,omitempty"` // on effects that no replay shows
}

// Flip is one kind of decision that would change.
type Flip struct {
	FlipKind
	Loosens  bool      `json:"loosens"`
	Count    int       `json:"count"`
	Examples []Example `json:"examples"`
}

// FlipKind is what the calls of one Flip have in common.
type FlipKind struct {
	Tool   string   `json:"tool"`
	Seat   string   `json:"seat"`
	Before Decision `json:"before"`
	After  Decision `json:"after"`
}

// Example points to a call in the ledger. It holds none of the call's
// arguments, which not every reader of a report may see.
type Example struct {
	AuditID int64     `json:"audit_id"`
	At      time.Time `json:"at"`
	Payment string    `json:"payment,omitzero"`
}

// Comparison replays calls under two policies. Its memory grows with the kinds
// of flip, not with the calls.
type Comparison struct {
	present, candidate *Policy
	impact             Impact
	flips              map[FlipKind]*Flip
}

// Compare starts a comparison.
func Compare(present, candidate *Policy) *Comparison {
	return &Comparison{present: present, candidate: candidate, flips: map[FlipKind]*Flip{}}
}

// Replay decides a call under both policies. The first calls of a kind become its examples.
func (c *Comparison) Replay(call *Call) {
	c.impact.Calls++
	kind := FlipKind{call.Tool, call.Seat, c.decide(c.present, call), c.decide(c.candidate, call)}
	if kind.Before == kind.After {
		return
	}
	c.impact.Flipped++
	flip := c.flips[kind]
	if flip == nil {
		flip = &Flip{FlipKind: kind, Loosens: kind.loosens()}
		c.flips[kind] = flip
	}
	flip.Count++
	if len(flip.Examples) < maxExamples {
		example := Example{AuditID: call.AuditID, At: call.At.UTC()}
		if payment := call.Facts.Payment; payment != nil {
			example.Payment = payment.Amount.String() + " " + payment.Currency
		}
		flip.Examples = append(flip.Examples, example)
	}
}

func (c *Comparison) decide(p *Policy, call *Call) Decision {
	if !p.Permits(call.Seat, call.Tool) {
		return Forbidden
	}
	if rule := p.ruleFor(call.Tool); len(rule.Raise) > 0 {
		for _, name := range rule.Facts {
			_, kept := call.Facts.Arguments[name]
			present, path := c.present.ruleFor(call.Tool), []string{name}
			kept = kept && (present.keeps(path) || !present.keepsPart(path))
			if !kept && (!call.Classified || !present.keeps(path)) {
				return Unknown
			}
		}
		if call.Facts.Caller == nil && rule.reads("who") {
			return Unknown
		}
	}
	if call.Facts.Payment == nil && MovesMoney(call.Tool) {
		return Unknown
	}
	facts := call.Facts
	facts.Paths = cmp.Or(facts.Paths, &Paths{}) // as the call would be judged today
	facts.Caller = cmp.Or(facts.Caller, &Caller{Seat: call.Seat, Now: call.At})
	verdict, err := p.Classify(call.Tool, facts)
	if err != nil {
		return Refused
	}
	return classDecisions[min(max(verdict.Class, call.RequestedClass), MaxClass)]
}

// MovesMoney reports whether a tool's class depends on an amount, and its
// calls above Class 0 need a member's signature.
func MovesMoney(tool string) bool { return slices.Contains(MoneyTools, tool) }

// MoneyTools are the tools that move money.
var MoneyTools = []string{"payment_intent_execute", "gateway_delegate"}

// loosens reports whether the calls may face less than they did.
func (k FlipKind) loosens() bool {
	strictness := func(decision, ifUnknown Decision) int {
		if decision == Unknown {
			decision = ifUnknown
		}
		if class := slices.Index(classDecisions[:], decision); class >= 0 {
			return class
		}
		return len(classDecisions)
	}
	return strictness(k.After, classDecisions[0]) < strictness(k.Before, classDecisions[MaxClass])
}

// Impact returns the report on the calls replayed so far.
func (c *Comparison) Impact() Impact {
	flips := slices.SortedFunc(maps.Values(c.flips), func(a, b *Flip) int {
		if a.Loosens && !b.Loosens {
			return -1
		} else if b.Loosens && !a.Loosens {
			return 1
		}
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Seat, b.Seat),
			cmp.Compare(a.Before, b.Before), cmp.Compare(a.After, b.After))
	})
	impact := c.impact
	impact.Omitted = max(0, len(flips)-maxFlips)
	for _, flip := range flips[:len(flips)-impact.Omitted] {
		impact.Flips = append(impact.Flips, *flip)
	}
	impact.Notes = c.notes()
	return impact
}

func (c *Comparison) notes() (notes []string) {
	if now, then := c.present.describeQuorums(), c.candidate.describeQuorums(); now != then {
		notes = append(notes, "Classes 1 to 4 will need "+then+". They now need "+now+".")
		if size := len(c.candidate.Board.Members); size > 1 && c.candidate.Quorum(MaxClass) == size {
			notes = append(notes, "Every member must then sign a policy change, so one lost key locks the board out.")
		}
	}
	if ttl := c.candidate.Proposals.TTL; ttl < minAdvisedTTL && ttl != c.present.Proposals.TTL {
		notes = append(notes, fmt.Sprintf("Members will have only %v to sign an agent's proposal.", ttl))
	}
	if c.candidate.Payments.ObjectionWindow == 0 && c.present.Payments.ObjectionWindow > 0 {
		notes = append(notes, "A co-signed payment will move at once, with no time to object.")
	}
	return notes
}

func (p *Policy) describeQuorums() string {
	if len(p.Board.Members) == 0 {
		return "a board, which is unclaimed"
	}
	return fmt.Sprintf("%d, %d, %d and %d signatures from a board of %d", p.Quorum(1), p.Quorum(2), p.Quorum(3), p.Quorum(4), len(p.Board.Members))
}
