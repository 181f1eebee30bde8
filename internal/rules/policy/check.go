package policy

import (
	"cmp"
	"encoding/base64"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/bylaw/bylaw/internal/rules/money"
)

var (
	seatPattern    = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	addressPattern = regexp.MustCompile(`^0x[0-9a-fA-F]{40}$`)
	toolPattern    = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,128}\*?|\*)$`)
	hostPattern    = regexp.MustCompile(`^([A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?$`)

	triggers      = []string{"QUARANTINE", "TERMINATE", "SAFE_STATE", "ALERT_ONLY"}
	sensitivities = []string{"S1_LOW", "S2_MODERATE", "S3_HIGH"}
)

// checker gathers a policy's faults.
type checker struct {
	*Policy
	faults []*Error
}

func (c *checker) require(isTrue bool, path place, format string, values ...any) {
	if !isTrue {
		c.faults = append(c.faults, path.errorf(format, values...))
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// check finds what could not be enforced as it is written.
func check(p *Policy) []*Error {
	c := checker{Policy: p}
	c.seats()
	c.members()
	c.quorums()
	c.durations()
	c.limits()
	c.tools()
	c.attestation()
	c.hiring()
	c.hooks()
	c.sentinel()
	c.routines()
	c.runs()
	return c.faults
}

// firstNewFault passes over the faults that a change leaves as they were. A policy
// has those if a check is newer than it, and they must not block every other change.
func firstNewFault(present, next *Policy, find func(*Policy) []*Error) error {
	faults := find(next)
	if len(faults) == 0 {
		return nil
	}
	before, err := treeOf(present.Document)
	if err != nil {
		return err
	}
	after, err := treeOf(next.Document)
	if err != nil {
		return err
	}
	had := map[string]bool{}
	for _, fault := range find(present) {
		had[fault.Error()] = true
	}
	for _, fault := range faults {
		was, _ := before.get(fault.Path)
		is, _ := after.get(fault.Path)
		if !had[fault.Error()] || !reflect.DeepEqual(was, is) {
			return fault
		}
	}
	return nil
}

// checkSuccession refuses a change that locks the board out, that adds a rule
// which would silently apply to nothing, or that brings any other fault.
func checkSuccession(present, next *Policy) error {
	c := checker{Policy: next}
	c.require(len(next.Board.Members) > 0 || len(present.Board.Members) == 0, at("board", "members"),
		"would lock the board out: at least one member must remain")
	ownTools := sortedKeys(builtIn().Tools)
	for _, name := range sortedKeys(next.Tools) {
		_, existed := present.Tools[name]
		if existed || name == "*" || strings.Contains(name, "__") || slices.Contains(ownTools, name) {
			continue
		}
		prefix, isPrefix := strings.CutSuffix(name, "*")
		c.require(isPrefix, at("tools", name), "bylaw has no such tool%s; an upstream's tool is named server__tool", suggest(name, ownTools))
		for _, own := range ownTools {
			_, hasRule := next.Tools[own]
			c.require(!hasRule || !strings.HasPrefix(own, prefix), at("tools", name),
				"would not apply to %s, whose own rule comes first: change that rule, or remove it with null", own)
		}
	}
	if len(c.faults) > 0 {
		return c.faults[0]
	}
	return firstNewFault(present, next, check)
}

func (c *checker) seats() {
	c.require(c.isSeat(IntegratorSeat), at("seats"), "must have %s, who receives escalations", IntegratorSeat)
	for _, name := range sortedKeys(c.Seats) {
		c.require(seatPattern.MatchString(name), at("seats", name), "a seat's name is up to 32 lowercase letters, digits, _ and -")
		c.require(name != BoardSeat && name != AllSeats, at("seats", name), "this name is reserved")
	}
}

func (c *checker) isSeat(name string) bool {
	_, found := c.Seats[name]
	return found
}

func (c *checker) members() {
	holders := map[string]string{}
	hold := func(path place, kind, value, member string) {
		holder, held := holders[kind+value]
		c.require(!held, path, "this %s already belongs to %s", kind, holder)
		holders[kind+value] = member
	}
	for i, member := range c.Board.Members {
		path := at("board", "members", i)
		badName := CheckMemberName(member.Name)
		c.require(badName == nil, path.at("name"), "%v", badName)
		hold(path.at("name"), "name", strings.ToLower(member.Name), member.Name)
		for _, earlier := range c.Board.Members[:i] {
			c.require(strings.EqualFold(earlier.Name, member.Name) || !NamesLookAlike(earlier.Name, member.Name), path.at("name"), "looks too like %s", earlier.Name)
		}
		c.require(member.Address != "" || len(member.Passkeys) > 0, path, "needs an address or a passkey, or could never sign")
		if member.Address != "" {
			c.require(addressPattern.MatchString(member.Address), path.at("address"), "must be 0x and 40 hex digits")
			c.require(strings.Trim(member.Address, "0x") != "", path.at("address"), "nobody can sign for the zero address")
			c.require(hasValidChecksum(member.Address), path.at("address"), "its capitals do not match its EIP-55 checksum, so it is mistyped")
			hold(path.at("address"), "address", strings.ToLower(member.Address), member.Name)
		}
		for j, passkey := range member.Passkeys {
			path := path.at("passkeys", j)
			c.require(isBase64URL(passkey.ID), path.at("id"), "must be unpadded base64url")
			c.require(isBase64URL(passkey.PublicKey), path.at("public_key"), "must be a COSE key in unpadded base64url")
			c.require(passkey.RPID != "" && passkey.Origin != "", path, "needs rp_id and origin")
			c.require(len(passkey.Label+passkey.Added) <= 300, path, "its label is too long")
			hold(path.at("id"), "passkey", passkey.ID, member.Name)
			hold(path.at("public_key"), "key", passkey.PublicKey, member.Name)
		}
	}
}

// hasValidChecksum checks EIP-55. An address all in upper or lower case has no checksum, and passes.
func hasValidChecksum(address string) bool {
	digits := strings.TrimPrefix(address, "0x")
	return digits == strings.ToLower(digits) || digits == strings.ToUpper(digits) || address == common.HexToAddress(address).Hex()
}

// isBase64URL admits one spelling of each value, so that equal keys are equal texts.
func isBase64URL(text string) bool {
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	return err == nil && text != "" && base64.RawURLEncoding.EncodeToString(decoded) == text
}

func (c *checker) quorums() {
	// An unclaimed board will have one member.
	size := max(1, len(c.Board.Members))
	for i, threshold := range c.Board.Quorum.byClass() {
		path := at("board", "quorum", i+1)
		c.require(threshold != "", path, "%v", errThreshold)
		c.require(threshold.Of(size) <= size, path,
			"would lock the board out: it needs %s signatures, and the board has %d", threshold, len(c.Board.Members))
	}
}

func (c *checker) durations() {
	atLeast := func(value, least Duration, path ...any) {
		c.require(value >= least, at(path...), "must be given, and be at least %v", least)
	}
	const second = Duration(time.Second)
	atLeast(c.Proposals.TTL, second, "proposals", "ttl")
	atLeast(c.Handoffs.EscalateAfter, second, "handoffs", "escalate_after")
	atLeast(c.Payments.ObjectionWindow, 0, "payments", "objection_window")
	atLeast(c.Attestation.TTL, second, "attestation", "ttl")
	atLeast(c.Attestation.MaxTTL, c.Attestation.TTL, "attestation", "max_ttl")
	atLeast(c.Attestation.MinCadence, Duration(time.Millisecond), "attestation", "min_cadence")
	atLeast(c.Attestation.KeepCaptured, second, "attestation", "keep_captured")
	atLeast(c.Hiring.TTL, second, "hiring", "ttl")
	atLeast(c.Hiring.MaxTTL, c.Hiring.TTL, "hiring", "max_ttl")
	atLeast(c.Upstreams.KeepText, second, "upstreams", "keep_text")
}

func (c *checker) limits() {
	for _, currency := range sortedKeys(c.Payments.Limits) {
		path, ceilings := at("payments", "limits", currency), c.Payments.Limits[currency]
		err := money.CheckCurrency(currency)
		c.require(err == nil, path, "%v", err)
		c.require(ceilings[0].Sign() >= 0 && slices.IsSortedFunc(ceilings[:], money.Amount.Cmp), path,
			"the ceilings of Class 0, 1 and 2 must not be negative, and must not fall")
	}
}

func (c *checker) tools() {
	builtInRules := slices.DeleteFunc(slices.Clone(c.later), func(path place) bool { return path[0] != "tools" })
	c.require(len(c.Tools) > len(builtInRules), at("tools"), "cannot be removed as a whole")
	for _, name := range sortedKeys(c.Tools) {
		path, rule := at("tools", name), c.Tools[name]
		c.require(toolPattern.MatchString(name), path, "a tool's name is letters, digits and _ . -, and may end in *")
		c.require(rule.Class >= 0 && rule.Class <= MaxClass, path.at("class"), "must be from 0 to %d", MaxClass)
		c.require(name != UpdateTool || rule.Class == MaxClass, path.at("class"), "a policy change is always Class %d", MaxClass)
		c.require(!isRead(name) && name != "proposal_create" || rule.Class == 0 && len(rule.Raise) == 0, path,
			"cannot wait for approval, so it stays Class 0; limit it by seats")
		for i, seat := range rule.Seats {
			c.require(seat != BoardSeat || isRead(name), path.at("seats", i), "the board seat can only read")
			c.require(seat == BoardSeat || seat == AllSeats || c.isSeat(seat), path.at("seats", i), "there is no seat %q", seat)
		}
		for i, condition := range c.rules[name].conditions {
			c.require(condition.Refuse || condition.Class >= 1 && condition.Class <= MaxClass, path.at("raise", i, "class"),
				"must be from 1 to %d, unless the condition has refuse: true", MaxClass)
			c.require(!condition.Refuse || condition.Class == 0, path.at("raise", i, "class"), "a condition either raises the class or refuses")
			c.require(!condition.Refuse || name != UpdateTool, path.at("raise", i, "refuse"), "could lock the board out: limit policy changes by seats")
			c.require(condition.broken == nil, path.at("raise", i, "when"), "%v", condition.broken)
		}
	}
}

func isRead(tool string) bool { return slices.Contains(builtIn().Tools[tool].Seats, BoardSeat) }

func (c *checker) attestation() {
	path, settings := at("attestation"), c.Attestation
	for i, seat := range settings.Supervisors {
		c.require(c.isSeat(seat), path.at("supervisors", i), "there is no seat %q", seat)
	}
	c.require(len(settings.Triggers) > 0, path.at("triggers"), "needs at least one trigger")
	for i, trigger := range settings.Triggers {
		c.require(slices.Contains(triggers, trigger), path.at("triggers", i), "must be one of %s", strings.Join(triggers, ", "))
	}
	c.require(len(settings.MeasurementTypes) > 0, path.at("measurement_types"), "needs at least one type")
	c.require(settings.MaxDelegationDepth >= 0 && settings.MaxDelegationDepth <= 16, path.at("max_delegation_depth"), "must be from 0 to 16")

	for _, id := range sortedKeys(c.Claims) {
		claim := c.Claims[id]
		c.require(slices.Contains(sensitivities, claim.Sensitivity), at("claims", id, "sensitivity"), "must be one of %s", strings.Join(sensitivities, ", "))
		for i, substitute := range claim.Substitutes {
			_, found := c.Claims[substitute]
			c.require(found && substitute != id, at("claims", id, "substitutes", i), "there is no other claim %q", substitute)
		}
	}
}

func (c *checker) hiring() {
	for _, name := range sortedKeys(c.Cards.Faces) {
		path, face := at("cards", "faces", name), c.Cards.Faces[name]
		c.require(face.Name != "" && face.Description != "" && face.Version != "" && len(face.Skills) > 0, path,
			"needs a name, a description, a version and at least one skill")
		c.require(cmp.Or(face.URL, c.Cards.URL) != "", path, "needs a url, here or in cards.url")
		for i, skill := range face.Skills {
			c.require(skill.ID != "" && skill.Name != "" && skill.Description != "" && len(skill.Tags) > 0, path.at("skills", i),
				"needs an id, a name, a description and at least one tag")
		}
	}
	for i, host := range c.Hiring.Hosts {
		c.require(hostPattern.MatchString(host), at("hiring", "hosts", i), "must be a host or host:port, with no scheme or path")
	}
	c.publicKeys(at("hiring", "trusted_keys"), c.Hiring.TrustedKeys)
	for _, name := range sortedKeys(c.Hiring.Certifiers) {
		c.publicKeys(at("hiring", "certifiers", name), c.Hiring.Certifiers[name])
	}
}

func (c *checker) publicKeys(path place, keys []PublicKey) {
	for i, key := range keys {
		complete := key.Kty == "RSA" && key.N != "" && key.E != "" ||
			key.Kty == "EC" && key.Crv != "" && key.X != "" && key.Y != "" ||
			key.Kty == "OKP" && key.Crv != "" && key.X != ""
		c.require(complete, path.at(i), "must be a public JWK: RSA with n and e, EC with crv, x and y, or OKP with crv and x")
	}
}
