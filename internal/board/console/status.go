package console

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// status is where an item stands.
type status struct {
	// State is the item's own, spelled as its tool answers.
	State string
	// Outcome, if set, is a state that says more: what came of the item, or what holds it.
	// It gives the badge its tone, and Words its text.
	Outcome, Words string
}

func stateOf[S ~string](state S) status { return status{State: string(state)} }

// but returns the status with an outcome.
func (s status) but(outcome, words string) status { return status{s.State, outcome, words} }

func (s status) String() string { return cmp.Or(s.Words, stateWords(s.State)) }

// plainWords are for the states whose own names would not do.
var plainWords = map[string]string{
	string(lifecycle.PortalInitial): "Not attested", string(lifecycle.PortalActive): "Active", string(lifecycle.PortalQuarantined): "Quarantined",
}

func stateWords(state string) string { return cmp.Or(plainWords[state], label(state)) }

// tones says how a state should strike the reader. Any other is neutral.
var tones = map[string]string{}

func init() {
	for tone, states := range map[string]string{
		"good": "executed settled delivered completed success done solved on_track on_target active active_monitoring pinned trusted",
		"wait": "pending approved awaiting_cosign objection_window sending held escalated changed drift_detected late unseen retrying",
		"bad": "failed failure error timeout denied unknown rejected objected declined overdue off_track off_target " +
			"quarantined phantom_quarantine terminated revoked",
	} {
		for state := range strings.FieldsSeq(states) {
			tones[state] = tone
		}
	}
}

// badge shows an item's status, or any bare state.
func badge(state any) template.HTML {
	s, ofItem := state.(status)
	data := ` data-state="` + template.HTMLEscapeString(s.State) + `"`
	if !ofItem {
		s, data = status{State: fmt.Sprint(state)}, ""
	}
	if s.String() == "" {
		return ""
	}
	return template.HTML(fmt.Sprintf(`<span class="badge %s"%s>%s</span>`, tones[strings.ToLower(cmp.Or(s.Outcome, s.State))], data, line(s.String())))
}
