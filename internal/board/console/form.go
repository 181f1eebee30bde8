package console

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// form drafts a proposal. Sending it changes nothing: the page comes back with what was
// typed, and either what is wrong with that or what it would do and a button to file it.
type form struct {
	Title, Lead, Section string
	// Inputs returns the fields with their first values, which may depend on the address.
	Inputs func(*visit, url.Values) ([]*input, error)
	// Draft returns nil if it has noted a problem in the sheet. Its error may be a refusal.
	Draft func(*visit, *sheet) (*draft, error)
}

// forms holds each form by the name in its address, forms/NAME.
var forms = map[string]form{
	"budget": budgetForm, "limit": limitForm, "quorum": quorumForm, "class": classForm, "seat": seatForm, "connect": connectForm,
}

// input is one field: a drop-down list if it has Choices, and otherwise a line of text.
type input struct {
	Name, Label, Hint, Value string
	Choices                  []choice
	Suggestions              []string
	Optional, IsAmount       bool
	// Max is the most characters.
	Max     int
	Problem string
}

// sheet is a form with what a member has typed.
type sheet struct {
	form
	Name   string
	Fields []*input
	// Problem is one that belongs to no field.
	Problem string
	Review  *draft
}

// draft is a proposal that has yet to be filed.
type draft struct {
	govern.Meaning
	Class, Quorum int
	// Report is for a change to the policy, and Shift for one to a budget.
	Report *policyPreview
	Shift  *budgetShift
	File   action
}

const (
	longestInput  = 100
	rationaleName = "rationale"
)

func (v *visit) formPage() (page, error) {
	name, query := v.request.PathValue("name"), v.request.URL.Query()
	f, found := forms[name]
	if !found {
		return page{}, govern.Refuse(govern.NotFound, "the console has no such form")
	}
	fields, err := f.Inputs(v, query)
	if err != nil {
		return page{}, err
	}
	s := &sheet{form: f, Name: name, Fields: append(fields, &input{Name: rationaleName, Label: "Why, for the other members", Optional: true, Max: 1000})}
	for _, field := range s.Fields {
		if query.Has(field.Name) {
			field.Value = strings.TrimSpace(strings.ToValidUTF8(query.Get(field.Name), "\ufffd"))
		}
	}
	if query.Has("review") {
		err = v.review(s)
	}
	return page{Template: "form", Section: f.Section, Title: f.Title, Body: s, Still: true}, err
}

func (v *visit) review(s *sheet) (err error) {
	for _, field := range s.Fields {
		field.Problem = field.check()
	}
	if s.hasProblems() {
		return nil
	}
	d, err := s.Draft(v, s)
	if refusal := govern.AsRefusal(err); refusal != nil {
		s.Problem = asSentence(refusal.Reason)
		return nil
	}
	if err != nil || d == nil {
		return err
	}
	d.Quorum = v.Policy.Quorum(d.Class)
	d.File.Name, d.File.Label, d.File.Style, d.File.Question = "file", "Propose this", "primary", "File this proposal?"
	d.File.Detail, d.File.Done = "Filing is not a vote. You are asked for yours next.", "The proposal is in the inbox."
	d.File.ThenApprove = true
	s.Review = d
	return nil
}

func (in *input) check() string {
	most := cmp.Or(in.Max, longestInput)
	switch {
	case in.Value == "" && in.Optional:
	case in.Choices != nil && !slices.ContainsFunc(in.Choices, func(c choice) bool { return c.Value == in.Value }):
		return "Pick one from the list."
	case in.Value == "":
		return "Fill this in."
	case utf8.RuneCountInString(in.Value) > most:
		return fmt.Sprintf("Use at most %d characters.", most)
	case strings.ContainsFunc(in.Value, unicode.IsControl):
		return "Leave out tabs, line breaks and other characters that do not print."
	case in.IsAmount:
		if amount, err := parseAmount(in.Value); err != nil || amount.Sign() < 0 {
			return "Write an amount of zero or more, such as 1250 or 1,250.50, with a point before any cents and no symbol."
		}
	}
	return ""
}

func (s *sheet) hasProblems() bool {
	return slices.ContainsFunc(s.Fields, func(in *input) bool { return in.Problem != "" })
}

func (s *sheet) field(name string) *input {
	return s.Fields[slices.IndexFunc(s.Fields, func(in *input) bool { return in.Name == name })]
}

func (s *sheet) value(name string) string { return s.field(name).Value }

// amount is for a field that IsAmount, and so has been checked.
func (s *sheet) amount(name string) money.Amount {
	amount, _ := parseAmount(s.value(name))
	return amount
}

// currency returns the field of that name in capitals, or notes a problem.
func (s *sheet) currency() (code string, ok bool) {
	code = s.value("currency")
	if payments.NormalizeCurrency(&code) != nil {
		s.field("currency").Problem = "Write a currency’s code, such as USD or EUR."
		return "", false
	}
	return code, true
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)

// parseAmount also takes an amount as the console writes it.
func parseAmount(text string) (money.Amount, error) {
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	return money.Parse(text)
}

func asSentence(reason string) string {
	_, first := utf8.DecodeRuneInString(reason)
	return strings.ToUpper(reason[:first]) + strings.TrimSuffix(reason[first:], ".") + "."
}

// draftCall tries a tool out as the member, as filing it will.
func (v *visit) draftCall(s *sheet, tool string, arguments any) (*draft, error) {
	text, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	tried, err := v.Preview(v.Catalogue().Parse(tool, text))
	if err != nil {
		return nil, err
	}
	d := &draft{Meaning: tried.Tool.Explain(tried.Arguments, tried.SignedContext), Class: max(1, tried.Class)}
	d.Changes = append(d.Changes, tried.DryRunChange.Changes()...)
	d.File = action{Path: board.ProposeCallOrder.Path(tool), Body: board.ProposeCallInput{Arguments: text, Rationale: s.value(rationaleName)}}
	return d, nil
}
