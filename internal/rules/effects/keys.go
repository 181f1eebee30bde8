package effects

import "github.com/bylaw/bylaw/internal/rules/policy"

// key is the sentence and direction of one key of the policy. In a pattern, * is any name.
type key struct {
	pattern  string
	describe describer
	// hasKeys is set if the keys below this one are described too.
	hasKeys bool
	// perSeat is set if a seat's entry can have the key too, with a value of its own.
	perSeat bool
}

func is(pattern string, d describer) key  { return key{pattern: pattern, describe: d} }
func has(pattern string, d describer) key { return key{pattern: pattern, describe: d, hasKeys: true} }
func perSeat(pattern string, d describer) key {
	return key{pattern: pattern, describe: d, perSeat: true}
}

// keys has every key of the policy, those that can give away most first.
var keys = []key{
	is("payments.limits.*", paymentLimits),
	is("board.members", members),
	is("board.quorum.*", quorum),
	is("hooks.record_only", flag(Looser, "Hooks only record: every shell command, write and fetch runs without asking.", "Hooks hold and refuse what the policy says.")),
	is("payments.objection_window", duration(Stricter, "Members have {} to object to a co-signed payment before the money moves.")),
	is("tools.*.class", toolClass),
	is("tools.*.raise", toolConditions),
	is("tools.*.seats", toolSeats),
	is("tools.*.facts", toolFacts),
	is("hooks.lists.*.*", hookList),
	has("seats.*", seat),
	is("seats.*.description", replaced(Neutral, "The seat {1} is told of another role.")),
	is("charter", replaced(Unjudged, "The charter that every agent reads is reworded.")),

	perSeat("quotas.calls_per_second", ordered(Looser, "{seat} may make {} calls a second.", policy.Rate.String)),
	perSeat("quotas.open_proposals", number(Looser, "{seat} may have {} proposals open at once.")),
	perSeat("quotas.open_items", number(Looser, "{seat} may have {} issues, handoffs and other items open at once.")),
	perSeat("quotas.bytes_per_day", ordered(Looser, "{seat} may send and store {} a day.", policy.Bytes.String)),
	is("tools.*.quotas.calls_per_second", toolRate),

	perSeat("runs.cost_per_day", sum(Looser, "{seat} may spend {} US dollars a day on its runs.")),
	perSeat("runs.tokens_per_day", number(Looser, "{seat} may use {} tokens a day in its runs.")),
	perSeat("runs.per_day", number(Looser, "{seat} may be started {} times a day.")),
	perSeat("runs.timeout", duration(Looser, "{seat} may work for {} in one run.")),
	perSeat("runs.attempts", number(Looser, "{seat} is given {} attempts at a run.")),
	has("routines.*", presence(Unjudged, "There is a new routine, {1}, which tells seats what to do on a schedule.", "The routine {1} is removed, with any check that it made.")),
	is("routines.*.prompt", replaced(Unjudged, "The routine {1} tells its seats to do something else.")),
	is("routines.*.schedule", replaced(Unjudged, "The routine {1} runs at other times.")),
	is("routines.*.seats", set(Unjudged, "The routine {1} also starts {}.", "The routine {1} no longer starts {}.")),
	is("routines.*.only_with_work", flag(Neutral, "The routine {1} passes over a seat with no open work.", "The routine {1} starts a seat even if it has no open work.")),
	is("time_zone", replaced(Unjudged, "The company's days begin in another time zone, which moves routines, daily limits and budgets' periods.")),

	is("hiring.hosts", set(Looser, "bylaw may contact outside agents at {}.", "bylaw may no longer contact outside agents at {}.")),
	is("hiring.trusted_keys", publicKeys("An outside agent may be hired if its card is signed by {}.", "A card that is signed by {} no longer counts.")),
	is("hiring.certifiers.*", publicKeys("Certifications by {1} count if they are signed by {}.", "Certifications by {1} that are signed by {} no longer count.")),
	is("hiring.max_ttl", duration(Looser, "An outside agent may be given up to {} for a task.")),
	is("hiring.ttl", duration(Looser, "An outside agent is given {} for a task, unless its hirer chooses.")),

	is("attestation.require_attestation", flag(Stricter, "An agent must attest to what it is before it changes anything.", "An agent may change things without attesting to what it is.")),
	is("attestation.supervisors", set(Looser, "{} may revoke and inspect any agent.", "{} may no longer revoke and inspect other agents.")),
	is("attestation.max_delegation_depth", number(Looser, "Sub-agents may go {} deep below a seat.")),
	is("attestation.max_ttl", duration(Looser, "An agent's attestation may last up to {}.")),
	is("attestation.ttl", duration(Looser, "An agent's attestation lasts {}, unless the agent chooses.")),
	is("attestation.triggers", replaced(Unjudged, "What happens to an agent that drifts from its attestation changes.")),
	is("attestation.measurement_types", set(Looser, "Agents may be measured by {}.", "Agents may no longer be measured by {}.")),
	is("attestation.min_cadence", duration(Stricter, "An agent may ask to be measured once in {}, and no more often.")),
	is("attestation.keep_captured", duration(Stricter, "What a quarantined agent sends is kept for members to read for {}.")),

	is("proposals.ttl", duration(Looser, "A proposal can be signed and run for {} after it is filed.")),
	is("handoffs.escalate_after", duration(Looser, "The board is told when a handoff has been overdue for {}.")),
	is("handoffs.remind_before", duration(Neutral, "A seat is reminded of a handoff {} before it is due.")),
	is("trail.keep_arguments", duration(Stricter, "The arguments of upstream and hook calls, and the reasons for refusals, are kept for members to read for {}.")),
	is("upstreams.keep_text", duration(Stricter, "The text of a held or keyed call is kept for members to read for {}.")),

	has("claims.*", presence(Looser, "Agents may disclose the claim {1} about themselves.", "Agents may no longer disclose the claim {1}.")),
	is("claims.*.sensitivity", ordered(Stricter, "The claim {1} has the sensitivity {}.", quote)), // the levels sort by their names
	is("claims.*.substitutes", replaced(Unjudged, "Other claims are disclosed in place of {1}.")),
	is("cards.url", replaced(Unjudged, "The company's signed cards send other agents to another address.")),
	is("cards.organization", replaced(Neutral, "The company's signed cards give it another name.")),
	has("cards.faces.*", presence(Looser, "The company may sign a card for a new service, {1}.", "The company no longer signs a card for {1}.")),
	is("cards.faces.*.url", replaced(Unjudged, "The card {1} sends other agents to another address.")),
	is("cards.faces.*.skills", replaced(Unjudged, "The card {1} offers other skills.")),
	is("cards.faces.*.name", replaced(Neutral, "The card {1} has another name.")),
	is("cards.faces.*.description", replaced(Neutral, "The card {1} has another description.")),
	is("cards.faces.*.version", replaced(Neutral, "The card {1} has another version.")),
}
