package console

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/effects"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// policyProposal is the body of board.ProposeOrder. Base is the policy that the
// member was shown, as it may change before the member signs.
type policyProposal struct {
	Policy    jsontext.Value `json:"policy"`
	Base      string         `json:"base"`
	Title     string         `json:"title"`
	Rationale string         `json:"rationale,omitzero"`
}

// policyPreview is a board.PolicyReport with no Impact: past calls are replayed only at filing.
type policyPreview struct {
	Effects []effects.Effect
	Diff    []policy.Change
	Impact  *policy.Impact
}

// draftPolicy sets the key at a path to a value. What the policy finds wrong with that is a problem of the field that is blamed.
func (v *visit) draftPolicy(s *sheet, title, blamed string, value any, path ...string) (*draft, error) {
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	patch, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	known, err := v.KnownTools()
	if err != nil {
		return nil, err
	}
	next, err := v.Policy.Patch(patch)
	if err == nil {
		err = v.Policy.CheckNames(next, known)
	}
	if fault, ok := errors.AsType[*policy.Error](err); ok {
		s.field(blamed).Problem = "The policy cannot take this: " + fault.Problem + "."
		return nil, nil
	} else if err != nil {
		return nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	report := &policyPreview{Effects: effects.Of(v.Policy, next), Diff: policy.Diff(v.Policy, next)}
	if len(report.Diff) == 0 {
		return nil, govern.Refuse(govern.Invalid, "the policy already says this, so there is nothing to propose")
	}
	d := &draft{Class: policy.MaxClass, Report: report}
	d.Headline = govern.Say("%s", title)
	d.File = action{Path: board.ProposeOrder.Route, Body: policyProposal{patch, v.Policy.Digest, title, s.value(rationaleName)}}
	for _, effect := range report.Effects {
		if effect.Direction.Loosens() {
			d.File.Warning += effect.Direction.Label() + ": " + printable.Line(effect.Sentence) + "\n"
		}
	}
	return d, nil
}

func classField(class int) string { return "class" + strconv.Itoa(class) }

var limitForm = form{
	Title: "Change a payment limit", Section: "board",
	Lead: "What one seat may pay in 24 hours, in one currency. Anything above the last amount is Class 3.",
	Inputs: func(v *visit, query url.Values) ([]*input, error) {
		inputs := []*input{v.currencyInput("")}
		ceilings, isSet := v.Policy.Payments.Limits[query.Get("currency")]
		for class, label := range []string{"Class 0, with no signature", "Class 1, once co-signed", "Class 2, by a proposal"} {
			in := &input{Name: classField(class), Label: label + ": up to", IsAmount: true}
			if isSet {
				in.Value = amount(ceilings[class])
			}
			inputs = append(inputs, in)
		}
		return inputs, nil
	},
	Draft: func(v *visit, s *sheet) (*draft, error) {
		currency, _ := s.currency()
		var ceilings policy.Ceilings
		for class := range ceilings {
			ceilings[class] = s.amount(classField(class))
			if class > 0 && ceilings[class].Cmp(ceilings[class-1]) < 0 {
				s.field(classField(class)).Problem = fmt.Sprintf("This must be at least the %s of Class %d.", amount(ceilings[class-1]), class-1)
			}
		}
		if s.hasProblems() {
			return nil, nil
		}
		return v.draftPolicy(s, "Change the payment limits in "+currency, "currency", ceilings, "payments", "limits", currency)
	},
}

var quorumForm = form{
	Title: "Change a quorum", Section: "board",
	Lead: "How many members must sign. A share follows the board as it grows, and no class needs fewer than the one below it.",
	Inputs: func(v *visit, _ url.Values) (inputs []*input, _ error) {
		members, present := len(v.Policy.Board.Members), v.Policy.Board.Quorum
		var choices []choice
		for count := 1; count <= members; count++ {
			choices = append(choices, choice{strconv.Itoa(count), fmt.Sprintf("%d of %d", count, members)})
		}
		for _, share := range []policy.Threshold{policy.Majority, policy.TwoThirds, policy.Unanimous} {
			choices = append(choices, choice{string(share), fmt.Sprintf("%s, which is now %d", label(string(share)), share.Of(members))})
		}
		hints := []string{"Co-signing a payment or a hire.", "", "", "Changing the policy or the board."}
		for i, threshold := range []policy.Threshold{present.Class1, present.Class2, present.Class3, present.Class4} {
			inputs = append(inputs, &input{Name: classField(i + 1), Label: fmt.Sprint("Class ", i+1), Value: string(threshold), Choices: choices, Hint: hints[i]})
		}
		return inputs, nil
	},
	Draft: func(v *visit, s *sheet) (*draft, error) {
		of := func(class int) policy.Threshold { return policy.Threshold(s.value(classField(class))) }
		quorums := policy.Quorums{Class1: of(1), Class2: of(2), Class3: of(3), Class4: of(4)}
		return v.draftPolicy(s, "Change how many members must sign", classField(1), quorums, "board", "quorum")
	},
}

var classForm = form{
	Title: "Change a tool’s class", Section: "board",
	Lead: "The class says what a call waits for. Who may call the tool, and the conditions that raise its class, stay as they are.",
	Inputs: func(v *visit, query url.Values) ([]*input, error) {
		known, err := v.KnownTools()
		names := slices.AppendSeq(slices.Collect(maps.Keys(known)), maps.Keys(v.Policy.Tools))
		slices.Sort(names)
		rule, _ := v.Policy.RuleFor(query.Get("tool"))
		return []*input{
			{Name: "tool", Label: "Tool", Suggestions: slices.Compact(names), Max: 129, Hint: "An upstream server’s tool is server__tool, and server__* is all that have no rule of their own."},
			{Name: "class", Label: "Class", Value: strconv.Itoa(rule.Class), Hint: "At Class 1, a payment or a hire waits for a co-signature.", Choices: []choice{
				{"0", "0: runs at once"}, {"1", "1: runs at once, and the board is told"},
				{"2", "2: waits for " + signatures(v.Policy.Quorum(2))}, {"3", "3: waits for " + signatures(v.Policy.Quorum(3))},
				{"4", "4: waits for " + signatures(v.Policy.Quorum(4))},
			}},
		}, err
	},
	Draft: func(v *visit, s *sheet) (*draft, error) {
		// A tool that gets a rule of its own keeps the seats and conditions of the one that covered it.
		tool := s.value("tool")
		rule, _ := v.Policy.RuleFor(tool)
		rule.Class, _ = strconv.Atoi(s.value("class"))
		var change any = rule
		if _, hasOwn := v.Policy.Tools[tool]; hasOwn {
			change = map[string]int{"class": rule.Class}
		}
		return v.draftPolicy(s, fmt.Sprintf("Put %s at Class %d", tool, rule.Class), "tool", change, "tools", tool)
	},
}

func signatures(count int) string {
	if count == 1 {
		return "1 signature"
	}
	return strconv.Itoa(count) + " signatures"
}

var seatForm = form{
	Title: "Add a seat", Section: "agents", Lead: "A seat is a role that an agent holds. A new one may use the tools that the policy gives to all seats.",
	Inputs: func(*visit, url.Values) ([]*input, error) {
		return []*input{
			{Name: "name", Label: "Name", Max: 32, Hint: "One word, such as research or customer-care."},
			{Name: "description", Label: "Its job", Max: 500, Hint: "Its agent reads this."},
		}, nil
	},
	Draft: func(v *visit, s *sheet) (*draft, error) {
		name := strings.ToLower(s.value("name"))
		if v.Policy.HasSeat(name) {
			s.field("name").Problem = "The company already has a seat of this name."
			return nil, nil
		}
		return v.draftPolicy(s, "Add the seat "+name, "name", policy.Seat{Description: s.value("description")}, "seats", name)
	},
}
