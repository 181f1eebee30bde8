package card

import (
	"bytes"
	"maps"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// legacyMembers are those of a 0.3 card that a 1.0 card lacks.
var legacyMembers = []string{"url", "preferredTransport", "protocolVersion", "additionalInterfaces", "supportsAuthenticatedExtendedCard", "security"}

// AsSigned returns the card that verify accepts, and the key that it gives. That is
// c, or else c without what a server adds for A2A 0.3's clients after signing.
// So those members, which anyone could have written, reach no reader and no hash.
func (c *Card) AsSigned(verify func(*Card) (policy.PublicKey, error)) (*Card, policy.PublicKey, error) {
	key, err := verify(c)
	if err == nil {
		return c, key, nil
	}
	if current, bad := c.withoutLegacy(); bad == nil && !bytes.Equal(current.JSON, c.JSON) {
		if key, err := verify(current); err == nil {
			return current, key, nil
		}
	}
	return c, key, err
}

func (c *Card) withoutLegacy() (*Card, error) {
	tree := c.tree()
	for _, name := range legacyMembers {
		delete(tree, name)
	}
	for _, skill := range objects(tree["skills"]) {
		delete(skill, "security")
		if tags, _ := skill["tags"].([]any); len(tags) == 0 {
			delete(skill, "tags")
		}
	}
	schemes, _ := tree["securitySchemes"].(map[string]any)
	for _, scheme := range schemes {
		// In 1.0 a scheme has one member, such as apiKeySecurityScheme, and in 0.3 what is inside that.
		members, _ := scheme.(map[string]any)
		maps.DeleteFunc(members, func(name string, _ any) bool { return !strings.HasSuffix(name, "SecurityScheme") })
	}
	return fromTree(withoutDefaults(tree))
}

// withoutDefaults drops each extension's "required": false, which 1.0's encoders leave out.
func withoutDefaults(tree map[string]any) map[string]any {
	capabilities, _ := tree["capabilities"].(map[string]any)
	for _, extension := range objects(capabilities["extensions"]) {
		if extension["required"] == false {
			delete(extension, "required")
		}
	}
	return tree
}

// objects returns those in a list.
func objects(list any) (found []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if members, isObject := item.(map[string]any); isObject {
			found = append(found, members)
		}
	}
	return found
}
