package board

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Order is something other than a vote that a member can ask for, with a signature.
type Order struct {
	// Action names the order in the signed text and in its record.
	Action string
	// Route is its path on the bridge. It may hold {id}.
	Route string
	// Then, if set, runs after the order has committed and may replace its result.
	Then func(ctx context.Context, member authority.Agent, id string) (any, error)

	decode func(*args.Object) (any, error)
	run    func(c *govern.Call, id string, input any) (any, error)
}

// DefineOrder returns the order that runs a function for the member who signed
// it, who is the call's Caller. Orders work during a pause.
//
// If In has a method Action() string, that replaces the order's action. If it has
// AllowedWithSharedSecret() bool and that is true, it needs no signature.
func DefineOrder[In, Out any](action, route string, run func(c *govern.Call, id string, in In) (Out, error)) *Order {
	return &Order{
		Action: action, Route: route,
		decode: func(object *args.Object) (any, error) {
			input, _, err := args.Decode[In](object)
			return input, err
		},
		run: func(c *govern.Call, id string, input any) (any, error) {
			return run(c, id, input.(In)) //nolint:forcetypeassert // decode made it
		},
	}
}

// Path returns the order's path on the bridge for an item.
func (o *Order) Path(id string) string { return strings.Replace(o.Route, "{id}", id, 1) }

// longestPlainTarget bounds the arguments that a signed text spells out; longer ones are hashed.
const longestPlainTarget = 400

// Read returns the request that a body makes, and the order's own input. The
// request's Message is what the member signs.
func (o *Order) Read(id string, body []byte) (request authority.Request, input any, repeatsID bool, err error) {
	if _, ok := store.ParseID(id); !ok && strings.Contains(o.Route, "{id}") && !isName(id) {
		return request, nil, false, govern.Refuse(govern.NotFound, "%.64q is not an id", id)
	}
	object, err := args.Parse(body)
	if err != nil {
		return request, nil, false, govern.Refuse(govern.Invalid, "%v", err)
	}
	signed := map[string]jsontext.Value{}
	for _, name := range []string{"nonce", "expires_at", "signature", "assertion"} {
		if value, ok := object.Take(name); ok {
			signed[name] = value
		}
	}
	for _, name := range []string{"id", "proposal_id", "intent_id"} {
		if value, ok := object.Take(name); ok {
			var repeated string
			if json.Unmarshal(value, &repeated) != nil || repeated != id {
				return request, nil, false, govern.Refuse(govern.Invalid, "%s in the body is not the id in the path", name)
			}
			repeatsID = true
		}
	}
	request = authority.Request{Action: o.Action, Target: target(id, object.Canonical())}
	if input, err = o.decode(object); err != nil {
		return request, nil, false, govern.Refuse(govern.Invalid, "%v", err)
	}
	if named, ok := input.(interface{ Action() string }); ok {
		request.Action = named.Action()
	}
	text, err := json.Marshal(signed)
	if err == nil {
		request.Signed, err = Decode[authority.Signed](text)
	}
	return request, input, repeatsID || id == "", err
}

func isName(id string) bool {
	return id != "" && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}

func target(id string, arguments []byte) string {
	switch {
	case string(arguments) == "{}":
		return id
	case len(arguments) > longestPlainTarget:
		return strings.TrimSpace(id + " sha256:" + canon.Hash(arguments))
	}
	return strings.TrimSpace(id + " " + string(arguments))
}

// HandleSignedRequest runs an order. claimedMember is the member whom a request claims to be from,
// if the bridge's shared secret has authenticated its body.
func (b *Board) HandleSignedRequest(ctx context.Context, order *Order, id string, body []byte, claimedMember string) govern.Answer {
	request, input, repeatsID, malformed := order.Read(id, body)
	if malformed != nil {
		request.Action = order.Action
	}
	var member authority.Agent
	answer := b.Engine.Do(ctx, authority.Anonymous, request.Action, func(c *govern.Call) error {
		err := malformed
		if err == nil && request.Absent() && claimedMember != "" {
			err = admitSharedSecret(c, request, input, repeatsID, claimedMember)
		} else if err == nil {
			err = admitSigned(c, request)
		}
		if err != nil {
			return err
		}
		member = c.Caller()
		if item, ok := store.ParseID(id); ok {
			c.About(item)
		}
		result, err := order.run(c, id, input)
		if err != nil {
			return err
		}
		return c.Answer(result)
	})
	if order.Then != nil && answer.Refusal == nil {
		// The order stands whatever happens here, so a failure keeps the first result.
		if result, err := order.Then(ctx, member, id); err == nil {
			if text, err := json.Marshal(result); err == nil {
				answer.Result = text
			}
		}
	}
	return answer
}

func admitSigned(c *govern.Call, request authority.Request) error {
	if request.Absent() {
		return govern.Refuse(govern.Unauthenticated, "this request needs a member's own signature").
			WithHint("Add nonce, expires_at and signature, or use `bylaw board`.")
	}
	member, err := request.Signer(c.Policy, request.Message(c.LedgerID()))
	if err != nil {
		return govern.Refuse(govern.Forbidden, "%v", err)
	}
	c.SetCaller(authority.Member(member.Name))
	return spendNonce(c, request)
}

func admitSharedSecret(c *govern.Call, request authority.Request, input any, repeatsID bool, claimed string) error {
	member, ok := c.Policy.Member(claimed)
	if !ok {
		member, ok = c.Policy.MemberByAddress(claimed)
	}
	c.SetCaller(authority.SharedSecret)
	restraint, restrains := input.(interface{ AllowedWithSharedSecret() bool })
	switch {
	case !ok:
		return govern.Refuse(govern.Forbidden, "X-Board-Member names no member of the board")
	case !restrains || !restraint.AllowedWithSharedSecret():
		return govern.Refuse(govern.Forbidden, "the shared secret is enough only to pause, object or withdraw").
			WithHint("A member must sign this request.")
	case !repeatsID:
		return govern.Refuse(govern.Invalid, "with the shared secret, the body must repeat the path's id as id")
	}
	c.Prove(authority.Request{Action: request.Action, Target: request.Target, Shared: member.Name})
	return nil
}
