package aat

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	stdhash "hash"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// session is what the records so far require of the next.
type session struct {
	first    *record
	lastID   string
	lastHash string
	lastTime time.Time
	// mayBeCall holds each record id seen, and whether a response may answer it.
	mayBeCall map[string]bool
	nonces    map[string]bool
	links     stdhash.Hash // of each prev_hash, for the close
	closed    bool
	attested  bool
	gaps      bool
}

func newSession() session {
	return session{mayBeCall: map[string]bool{}, nonces: map[string]bool{}, links: sha256.New()}
}

// checkPlace checks a record against those before it.
func (c *checker) checkPlace(r *record) {
	s := &c.session
	if s.first == nil {
		s.first = r
		c.checkFirst(r)
	} else {
		c.checkLink(r)
	}
	c.checkIdentity(r)
	c.checkTime(r)
	if s.closed {
		c.fail("CLOSE_NOT_LAST", "a record follows the session's close")
	}
	s.closed = r.event() == "session_end"
	if s.closed {
		c.checkClose(r)
	}
	s.attested = s.attested || r.has("platform_attestation")
	s.lastID, s.lastHash = r.text("record_id"), canon.Hash(r.canonical)
	if r.isTombstone() && r.has("tombstone_hash") {
		s.lastHash = r.text("tombstone_hash")
	}
	if head := c.Options.AnchoredHead; head != nil && head.RecordCount == c.result.Records+1 && head.RecordHash != s.lastHash {
		c.fail("ANCHOR_MISMATCH", "this is not the record that was anchored")
	}
}

func (c *checker) checkFirst(r *record) {
	if r.event() != "session_start" {
		c.fail("GENESIS_NOT_SESSION_START", "the first record must be a lifecycle session_start")
	}
	if r.text("record_phase") != "concurrent" {
		c.fail("GENESIS_PHASE", "the first record's phase must be concurrent")
	}
	if r.object["parent_record_id"] != nil {
		c.fail("GENESIS_PARENT", "the first record's parent_record_id must be null")
	}
	if r.object["prev_hash"] != nil {
		c.fail("GENESIS_PREV_HASH", "the first record's prev_hash must be null")
	}
}

func (c *checker) checkLink(r *record) {
	s := &c.session
	if r.text("prev_hash") != s.lastHash {
		c.fail("CHAIN_BROKEN", "prev_hash is not the hash of the record before")
	}
	if r.text("parent_record_id") != s.lastID {
		c.fail("PARENT_MISMATCH", "parent_record_id is not the id of the record before")
	}
	if r.text("session_id") != s.first.text("session_id") {
		c.fail("SESSION_MISMATCH", "session_id differs from the first record's")
	}
	if r.event() == "session_start" {
		c.fail("SESSION_START_NOT_GENESIS", "only the first record may be a session_start")
	}
	if r.has("prior_generation_tail") {
		c.fail("PRIOR_GENERATION_TAIL", "only the first record may have prior_generation_tail")
	}
	link, _ := hex.DecodeString(r.text("prev_hash")) // a malformed one has been reported
	s.links.Write(link)
}

func (c *checker) checkIdentity(r *record) {
	s := &c.session
	if r.text("action_type") == "tool_response" && r.detail.has("parent_call_id") &&
		!s.mayBeCall[strings.ToLower(r.detail.text("parent_call_id"))] {
		c.fail("PARENT_CALL_ID", "parent_call_id names no earlier tool_call")
	}
	id := strings.ToLower(r.text("record_id"))
	if _, seen := s.mayBeCall[id]; seen {
		c.fail("DUPLICATE_RECORD_ID", "record_id was used before")
	}
	s.mayBeCall[id] = r.text("action_type") == "tool_call" || r.isTombstone() && r.detail.text("original_action_type") == "tool_call"

	if nonce := r.text("nonce"); nonce != "" {
		if s.nonces[nonce] {
			c.fail("NONCE_REUSED", "nonce was used before")
		}
		s.nonces[nonce] = true
	}
	if r.has("sequence_number") != s.first.has("sequence_number") {
		c.fail("SEQUENCE_PARTIAL", "sequence_number must be on every record or on none")
	} else if r.has("sequence_number") && r.object["sequence_number"] != float64(c.result.Records) {
		c.fail("SEQUENCE_GAP", "sequence_number must be %d here", c.result.Records)
	}
}

func (c *checker) checkTime(r *record) {
	s := &c.session
	when, ok := parseTime(r.text("timestamp"))
	if !ok {
		return
	}
	if !s.lastTime.IsZero() {
		silence := when.Sub(s.lastTime)
		heartbeat, _ := s.first.detail["heartbeat_interval_s"].(float64)
		if silence < 0 {
			c.fail("TIMESTAMP_BACKDATED", "timestamp is before that of the record before")
		} else if heartbeat > 0 && silence.Seconds() > heartbeat*cmp.Or(c.Options.HeartbeatTolerance, 2) {
			c.warn("HEARTBEAT_GAP", "%v of silence before this record, with a heartbeat of %vs", silence, heartbeat)
			s.gaps = true
		}
	}
	s.lastTime = when
}

func (c *checker) checkClose(r *record) {
	if r.text("record_phase") != "post_execution" {
		c.fail("CLOSE_PHASE", "the close's phase must be post_execution")
	}
	if !r.detail.has("session_hash") {
		c.fail("CLOSE_SESSION_HASH_MISSING", "the close has no session_hash")
	} else if r.detail.text("session_hash") != hex.EncodeToString(c.session.links.Sum(nil)) {
		c.fail("SESSION_HASH_MISMATCH", "session_hash is not the hash of the session's prev_hash values")
	}
}

// finishSession returns the trail's completeness.
func (c *checker) finishSession() string {
	s := &c.session
	if s.first != nil && s.first.detail.text("recording_mode") == "hardware-attested" && !s.attested {
		c.fail("ATTESTATION_MISSING", "recording_mode is hardware-attested, but no record has a platform_attestation")
	}
	if head := c.Options.AnchoredHead; head != nil && head.RecordCount > c.result.Records {
		c.warn("TRUNCATED", "%d records were anchored, but the trail has %d", head.RecordCount, c.result.Records)
		s.gaps = true
	}
	switch {
	case s.gaps:
		return "gaps"
	case s.closed:
		return "complete"
	}
	return "inconclusive"
}
