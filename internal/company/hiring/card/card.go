// Package card reads, builds, signs and verifies A2A Agent Cards. It does no I/O.
package card

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const (
	// MaxSize bounds a card, in bytes.
	MaxSize = 64 << 10
	// WellKnownPath is where an agent serves its card.
	WellKnownPath = "/.well-known/agent-card.json"
	// PricesURI names the extension whose params give each skill's price by currency.
	PricesURI = "urn:bylaw:a2a:prices:1"

	maxSignatures = 8
)

// Card is the members of an Agent Card that bylaw reads. Its errors never quote
// it, as a stranger wrote it.
type Card struct {
	Name                string                   `json:"name"`
	Description         string                   `json:"description"`
	Version             string                   `json:"version"`
	Provider            *a2a.AgentProvider       `json:"provider,omitzero"`
	SupportedInterfaces []a2a.AgentInterface     `json:"supportedInterfaces"`
	Capabilities        *Capabilities            `json:"capabilities"`
	DefaultInputModes   []string                 `json:"defaultInputModes"`
	DefaultOutputModes  []string                 `json:"defaultOutputModes"`
	Skills              []policy.CardSkill       `json:"skills"`
	Signatures          []a2a.AgentCardSignature `json:"signatures,omitempty"`

	// JSON is the whole card as it was read, in canonical form.
	JSON jsontext.Value `json:"-"`
	// Hash names the card. It covers all but its signatures and the certifications that it carries.
	Hash string `json:"-"`
}

// Capabilities is what an agent can do beyond the basics.
type Capabilities struct {
	Streaming         bool        `json:"streaming"`
	PushNotifications bool        `json:"pushNotifications"`
	Extensions        []Extension `json:"extensions,omitempty"`
}

// Extension is a card's statement in a format that its URI names.
type Extension struct {
	URI    string         `json:"uri"`
	Params jsontext.Value `json:"params,omitzero"`
	// Required says that the agent serves only clients that follow the extension.
	Required bool `json:"required,omitzero"`
}

// Parse reads a card strictly, so that what is verified and what is used cannot be two readings of it.
func Parse(text []byte) (*Card, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the card is larger than %d KiB", MaxSize>>10)
	}
	object, err := args.Parse(text)
	if err != nil {
		return nil, errors.New("the card is not one JSON object in UTF-8, with each member named once")
	}
	c := &Card{JSON: object.Canonical()}
	if err := json.Unmarshal(c.JSON, c); err != nil {
		mismatch, _ := errors.AsType[*json.SemanticError](err)
		member, _, _ := strings.Cut(strings.TrimPrefix(string(cmp.Or(mismatch, &json.SemanticError{}).JSONPointer), "/"), "/")
		return nil, fmt.Errorf("the card's %s does not have the form that A2A gives it", member)
	}
	content := c.tree()
	delete(content, "signatures")
	if capabilities, ok := content["capabilities"].(map[string]any); ok {
		extensions, _ := capabilities["extensions"].([]any)
		extensions = slices.DeleteFunc(extensions, func(extension any) bool {
			members, _ := extension.(map[string]any)
			return members["uri"] == CertificationURI
		})
		capabilities["extensions"] = extensions
		if len(extensions) == 0 {
			delete(capabilities, "extensions")
		}
	}
	hashed, err := canon.Marshal(content)
	c.Hash = canon.Hash(hashed)
	return c, err
}

// tree returns a copy of the whole card, unknown members too.
func (c *Card) tree() (tree map[string]any) {
	_ = json.Unmarshal(c.JSON, &tree) // Parse has read it
	return tree
}

// Problems lists what the card lacks of the members that A2A requires, and what it asks that bylaw cannot do.
func (c *Card) Problems() (problems []string) {
	require := func(ok bool, problem string) {
		if !ok && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	require(c.Name != "", "name is missing")
	require(c.Description != "", "description is missing")
	require(c.Version != "", "version is missing")
	require(c.Capabilities != nil, "capabilities is missing")
	require(len(c.DefaultInputModes) > 0, "defaultInputModes is missing")
	require(len(c.DefaultOutputModes) > 0, "defaultOutputModes is missing")
	require(len(c.SupportedInterfaces) > 0, "supportedInterfaces is missing")
	for _, offered := range c.SupportedInterfaces {
		require(offered.URL != "" && offered.ProtocolBinding != "" && offered.ProtocolVersion != "",
			"each of supportedInterfaces needs url, protocolBinding and protocolVersion")
	}
	require(len(c.Skills) > 0, "skills is missing")
	for _, skill := range c.Skills {
		require(skill.ID != "" && skill.Name != "" && skill.Description != "", "each skill needs id, name and description")
	}
	for _, extension := range cmp.Or(c.Capabilities, &Capabilities{}).Extensions {
		require(!extension.Required || extension.URI == PricesURI || extension.URI == CertificationURI, "it requires an extension that bylaw does not know")
	}
	return problems
}

// Skill returns the skill with this id, or nil.
func (c *Card) Skill(id string) *policy.CardSkill {
	if i := slices.IndexFunc(c.Skills, func(skill policy.CardSkill) bool { return skill.ID == id }); i >= 0 {
		return &c.Skills[i]
	}
	return nil
}

// Endpoints returns the interfaces that bylaw can speak to, in the agent's order of preference.
func (c *Card) Endpoints() []a2a.AgentInterface {
	return slices.DeleteFunc(slices.Clone(c.SupportedInterfaces), func(offered a2a.AgentInterface) bool {
		major, _, _ := strings.Cut(string(offered.ProtocolVersion), ".")
		return major != "1" || offered.ProtocolBinding != a2a.TransportProtocolJSONRPC && offered.ProtocolBinding != a2a.TransportProtocolHTTPJSON
	})
}

func (c *Card) params(uri string) (all []jsontext.Value) {
	for _, extension := range cmp.Or(c.Capabilities, &Capabilities{}).Extensions {
		if extension.URI == uri {
			all = append(all, extension.Params)
		}
	}
	return all
}

// Prices returns the params of the card's price list, or nil.
func (c *Card) Prices() jsontext.Value {
	if stated := c.params(PricesURI); len(stated) > 0 {
		return stated[0]
	}
	return nil
}

// Price returns what the card asks for a skill, or nil if it does not say.
func (c *Card) Price(skill, currency string) (*money.Amount, error) {
	if c.Prices() == nil {
		return nil, nil
	}
	var prices map[string]map[string]*money.Amount
	if json.Unmarshal(c.Prices(), &prices) != nil {
		return nil, errors.New("the card's prices are not decimal strings, by skill and currency")
	}
	price := prices[skill][currency]
	if len(prices[skill]) > 0 && (price == nil || price.Sign() <= 0) {
		return nil, fmt.Errorf("the card prices this skill, but not above zero in %s", currency)
	}
	return price, nil
}

// Build returns the unsigned card of one of the policy's faces.
func Build(templates policy.Cards, name string, extensions ...Extension) (*Card, error) {
	face, ok := templates.Faces[name]
	if !ok {
		return nil, fmt.Errorf("the policy has no such face; it has %s", strings.Join(slices.Sorted(maps.Keys(templates.Faces)), ", "))
	}
	endpoint, err := url.Parse(cmp.Or(face.URL, templates.URL))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, errors.New("the url of this face in the policy does not start with http:// or https://")
	}
	built := Card{
		Name: face.Name, Description: face.Description, Version: face.Version, Skills: face.Skills,
		SupportedInterfaces: []a2a.AgentInterface{*a2a.NewAgentInterface(endpoint.String(), a2a.TransportProtocolJSONRPC)},
		Capabilities:        &Capabilities{Extensions: extensions},
		DefaultInputModes:   []string{"text/plain"}, DefaultOutputModes: []string{"text/plain"},
	}
	if templates.Organization != "" {
		built.Provider = &a2a.AgentProvider{Org: templates.Organization, URL: endpoint.Scheme + "://" + endpoint.Host}
	}
	if built.JSON, err = json.Marshal(built); err != nil {
		return nil, err
	}
	return fromTree(withoutEmpty(built.tree()))
}

func fromTree(tree any) (*Card, error) {
	text, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// withoutEmpty drops the values that A2A's JavaScript and Python SDKs leave out of
// what they sign, and that the Go one keeps in. It returns nil if nothing is left.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withoutEmpty(member)
			if value[name] == nil {
				delete(value, name)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		var kept []any
		for _, item := range value {
			if item = withoutEmpty(item); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case string:
		if value == "" {
			return nil
		}
	}
	return value
}
