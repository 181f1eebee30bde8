package policy

import (
	"encoding/json/jsontext"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Upgrade is what the built-in default has and a policy lacks, as a change to propose.
type Upgrade struct {
	// Patch is the change as a JSON merge patch, and YAML the same as a file.
	Patch jsontext.Value `json:"policy"`
	YAML  string         `json:"-"`
	// Removed names the tools in it whose rules the company took out. Only for
	// those does it change a decision: the rest is in force already, but for the trail.
	Removed []string `json:"removed,omitempty"`
}

// Upgrade lists the keys, and the rules of bylaw's own tools, that p lacks.
func (p *Policy) Upgrade() (*Upgrade, error) {
	stored, err := readTree(p.JSON)
	if err != nil {
		return nil, err
	}
	upgrade, lacking := &Upgrade{}, slices.Clone(p.later)
	for _, name := range sortedKeys(builtIn().Tools) {
		if _, listed := p.RuleFor(name); !listed {
			upgrade.Removed, lacking = append(upgrade.Removed, name), append(lacking, at("tools", name))
		}
	}
	patch := tree{}
	if err := patch.copyBuiltIn(lacking, stored); err != nil {
		return nil, err
	}
	if upgrade.Patch, err = canon.Marshal(patch); err != nil {
		return nil, err
	}
	text, err := jsonToYAML(upgrade.Patch)
	upgrade.YAML = string(text)
	return upgrade, err
}

func jsonToYAML(text []byte) ([]byte, error) {
	var ordered yaml.MapSlice
	if err := yaml.UnmarshalWithOptions(text, &ordered, yaml.UseOrderedMap()); err != nil {
		return nil, err
	}
	return yaml.MarshalWithOptions(ordered, yaml.IndentSequence(true))
}
