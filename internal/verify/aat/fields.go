package aat

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A shape is a test of a JSON value, with words for what passes it.
type shape struct {
	want string
	fits func(any) bool
}

// A field is a member of an object. Its error code is its name unless given.
type field struct {
	name     string
	shape    shape
	optional bool
	code     string
}

const semverNumber, semverPrerelease = `(0|[1-9]\d*)`, `(0|[1-9]\d*|\d*[a-zA-Z-][0-9a-zA-Z-]*)`

var (
	hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	timePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

	anything = shape{"any value", func(any) bool { return true }}
	boolean  = typed("true or false", func(bool) bool { return true })
	text     = typed("a string", func(string) bool { return true })
	name     = typed("a string that is not empty", func(s string) bool { return s != "" })
	number   = typed("a number", func(float64) bool { return true })
	duration = typed("a number that is not negative", func(n float64) bool { return n >= 0 })
	count    = typed("a whole number from 0", func(n float64) bool { return n >= 0 && n == math.Trunc(n) })
	fraction = typed("a number from 0 to 1", func(n float64) bool { return n >= 0 && n <= 1 })
	hash     = typed("64 lowercase hex digits", isHash)
	moment   = typed("an RFC 3339 time with an offset", func(s string) bool { _, ok := parseTime(s); return ok })
	uuid4    = matching("a version 4 UUID", `(?i)^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	uri      = matching("a URI", `^[A-Za-z][A-Za-z0-9+.-]*:\S+$`)
	semver   = matching("a semantic version", `^`+semverNumber+`\.`+semverNumber+`\.`+semverNumber+
		`(-`+semverPrerelease+`(\.`+semverPrerelease+`)*)?(\+[0-9a-zA-Z-]+(\.[0-9a-zA-Z-]+)*)?$`)
	trustLevel = oneOf("L0", "L1", "L2", "L3", "L4")
	anyObject  = typed("an object", func(map[string]any) bool { return true })
)

var recordFields = []field{
	{name: "record_id", shape: uuid4},
	{name: "timestamp", shape: moment},
	{name: "agent_id", shape: uri},
	{name: "agent_version", shape: semver},
	{name: "session_id", shape: uuid4},
	{name: "action_type", shape: oneOf("tool_call", "tool_response", "decision", "delegation", "escalation", "error", "lifecycle")},
	{name: "action_detail", shape: typed("an object that is not empty", func(o map[string]any) bool { return len(o) > 0 })},
	{name: "outcome", shape: oneOf("success", "failure", "timeout", "denied", "escalated")},
	{name: "trust_level", shape: trustLevel},
	{name: "parent_record_id", shape: orNull(text)},
	{name: "prev_hash", shape: orNull(hash), code: "PREV_HASH_FORMAT"},
	{name: "record_phase", shape: oneOf("pre_execution", "post_execution", "concurrent")},

	optional("principal", anyObject),
	optional("sequence_number", count),
	{name: "nonce", shape: matching("32 or more lowercase hex digits", `^[0-9a-f]{32,}$`), optional: true, code: "NONCE_FORMAT"},
	optional("recording_component", uri),
	optional("deny_reasons", listOf(text)),
	optional("input_hash", hash),
	optional("output_hash", hash),
	optional("content_fingerprint", hash),
	optional("risk_score", fraction),
	optional("jurisdiction", matching("two capital letters", `^[A-Z]{2}$`)),
	optional("model_id", text),
	optional("latency_ms", duration),
	optional("cost_estimate", objectOf(required("amount", number), required("currency", name))),
	optional("human_override", objectOf(required("operator_id", name), required("reason", text), required("original_action", anything))),
	optional("sanctions_check", objectOf(required("provider", name), required("checked_at", moment),
		required("list_version", text), required("result", oneOf("clear", "match", "error")))),
	optional("external_timestamp", objectOf(required("tsa_url", uri), required("token", name), required("anchored_at", moment))),
	optional("trust_assignment", objectOf(required("classifier_id", name), required("policy_version", name), optional("downgraded", boolean))),
	optional("platform_attestation", objectOf(required("format", oneOf("ear", "ar4si")), required("result", anything), required("bound_value", name))),
	optional("prior_generation_tail", objectOf(required("prev_generation_id", name), required("tail_record_hash", hash), optional("tail_signer_kid", name))),
}

var principalFields = []field{
	required("principal_type", oneOf("human", "organization", "service", "agent")),
	required("principal_id", uri),
	required("authority_ref", orNull(text)),
}

// detailFields is what action_detail holds, by action_type.
var detailFields = map[string][]field{
	"tool_call":     {required("tool_name", name), required("parameters_hash", hash)},
	"tool_response": {required("tool_name", name), required("response_hash", hash), required("parent_call_id", name)},
	"decision":      {required("decision_type", name), optional("confidence", fraction)},
	"delegation":    {required("delegate_agent_id", uri), required("delegate_trust_level", trustLevel), required("task_description_hash", hash)},
	"escalation": {
		required("escalation_reason", name), required("escalation_target", name),
		optional("urgency", oneOf("low", "medium", "high", "critical")),
	},
	"error": {
		required("error_code", anything), required("error_message", text), required("recoverable", boolean),
		required("error_category", oneOf("transport", "authentication", "authorization", "validation", "timeout", "internal", "external")),
	},
	"lifecycle": {
		{name: "event", code: "LIFECYCLE_EVENT", shape: oneOf("session_start", "session_end", "pause", "resume",
			"configuration_change", "key_rotation", "trust_level_change", "heartbeat", "record_deleted")},
		optional("recording_mode", oneOf("self", "independent", "hardware-attested")),
		optional("recording_component_id", uri),
		optional("heartbeat_interval_s", duration),
	},
}

var tombstoneFields = []field{required("deletion_reason", name), required("deleted_at", moment), required("original_action_type", name)}

func (c *checker) checkFields(r *record) {
	c.checkAll(r.object, recordFields, "MISSING_")
	switch principal := r.child("principal"); {
	case principal != nil:
		c.checkAll(principal, principalFields, "")
	case r.has("principal"):
	case c.Options.MixedRevision:
		c.warn("MISSING_PRINCIPAL", "principal is missing, as before revision 07")
	default:
		c.fail("MISSING_PRINCIPAL", "principal is missing")
	}
	if level := r.text("trust_level"); r.child("trust_assignment")["downgraded"] == true && level != "L0" && level != "L1" {
		c.fail("DOWNGRADE_INCONSISTENT", "a downgraded record must be at L0 or L1")
	}
	// The first record has no chain head to bind to.
	if attestation := r.child("platform_attestation"); attestation != nil && r.object["prev_hash"] != nil &&
		attestation.text("bound_value") != r.text("prev_hash") {
		c.fail("ATTESTATION_UNBOUND", "the attestation's bound_value is not the chain head, prev_hash")
	}
}

func (c *checker) checkDetail(r *record) {
	kind, outcome := r.text("action_type"), r.text("outcome")
	if r.detail != nil {
		c.checkAll(r.detail, detailFields[kind], "DETAIL_MISSING_")
	}
	for member := range r.detail {
		if strings.HasPrefix(member, "aat_") {
			c.fail("DETAIL_RESERVED", "names that start with aat_ are reserved in action_detail")
			break
		}
	}
	blocked := kind == "decision" && (outcome == "denied" || outcome == "escalated") || kind == "delegation" && outcome == "denied"
	if blocked && r.text("record_phase") != "pre_execution" {
		c.fail("PHASE_PRE_EXECUTION_REQUIRED", "a %s that is %s must be recorded pre_execution", kind, outcome)
	}
	if r.isTombstone() {
		c.warn("TOMBSTONE", "a deleted record's tombstone stands here")
		c.checkAll(r.detail, tombstoneFields, "DETAIL_MISSING_")
		c.checkAll(r.object, []field{
			required("tombstone_hash", hash),
			{name: "outcome", shape: oneOf("success"), code: "TOMBSTONE_OUTCOME"},
		}, "")
	}
}

// checkAll checks an object's fields. A missing one's code starts with missing.
func (c *checker) checkAll(o object, fields []field, missing string) {
	for _, f := range fields {
		switch value, present := o[f.name]; {
		case !present && !f.optional:
			c.fail(missing+strings.ToUpper(f.name), "%s is missing", f.name)
		case present && !f.shape.fits(value):
			if f.code == "" {
				f.code = strings.ToUpper(f.name)
			}
			c.fail(f.code, "%s must be %s", f.name, f.shape.want)
		}
	}
}

func required(name string, s shape) field { return field{name: name, shape: s} }
func optional(name string, s shape) field { return field{name: name, shape: s, optional: true} }

func typed[T any](want string, fits func(T) bool) shape {
	return shape{want, func(value any) bool {
		typed, ok := value.(T)
		return ok && fits(typed)
	}}
}

func matching(want, pattern string) shape {
	return typed(want, regexp.MustCompile(pattern).MatchString)
}

func oneOf(choices ...string) shape {
	return typed("one of "+strings.Join(choices, ", "), func(s string) bool { return slices.Contains(choices, s) })
}

func orNull(s shape) shape {
	return shape{s.want + ", or null", func(value any) bool { return value == nil || s.fits(value) }}
}

func listOf(s shape) shape {
	return typed("a list, each item "+s.want, func(items []any) bool {
		return !slices.ContainsFunc(items, func(item any) bool { return !s.fits(item) })
	})
}

func objectOf(fields ...field) shape {
	var wants []string
	for _, f := range fields {
		wants = append(wants, f.name+" ("+f.shape.want+")")
	}
	return typed("an object with "+strings.Join(wants, ", "), func(o map[string]any) bool {
		return !slices.ContainsFunc(fields, func(f field) bool {
			value, present := o[f.name]
			return present && !f.shape.fits(value) || !present && !f.optional
		})
	})
}

func isHash(s string) bool { return hashPattern.MatchString(s) }

// parseTime follows RFC 3339 where package time does not: T and Z in either
// case, a leap second, and no comma before the fraction.
func parseTime(s string) (time.Time, bool) {
	s = strings.ToUpper(s)
	if !timePattern.MatchString(s) {
		return time.Time{}, false
	}
	const seconds = len("2006-01-02T15:04:")
	if s[seconds:seconds+2] == "60" {
		s = s[:seconds] + "59.999999999" + strings.TrimLeft(s[seconds+2:], ".0123456789")
	}
	when, err := time.Parse(time.RFC3339, s)
	return when, err == nil
}
