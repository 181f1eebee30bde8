package console

import (
	"encoding/json/v2"
	"html/template"
	"slices"

	"github.com/bylaw/bylaw/mcp/gateway"
)

func (v *visit) changedTools(in *inbox) error {
	pins, err := gateway.Changed(v.Call)
	for _, pin := range pins {
		in.Mine = append(in.Mine, entry{
			ID: pin.ID, Icon: "tool", Need: "Review", Headline: toolHeadline(pin), By: "Agents cannot use it until a member accepts the change",
		})
	}
	return err
}

func toolHeadline(pin *gateway.Pin) template.HTML {
	return sentence("The tool %s "+pin.News(), pin.Tool)
}

// toolChange is a pin with the JSON of its two definitions.
type toolChange struct {
	*gateway.Pin
	Before, After []byte
}

func (v *visit) showTool(it *item) error {
	pins, err := gateway.Changed(v.Call)
	at := slices.IndexFunc(pins, func(pin *gateway.Pin) bool { return pin.ID == it.ID })
	if err != nil || at < 0 {
		return err
	}
	pin := pins[at]
	change := toolChange{Pin: pin}
	if change.Before, err = json.Marshal(pin.Pinned.Definition); err != nil {
		return err
	}
	change.After, err = json.Marshal(pin.Changed.Definition)
	it.Template, it.Section, it.Still, it.Headline, it.Detail = "tool", "inbox", true, toolHeadline(pin), change
	it.Actions = []action{{
		Name: "accept", Label: "Accept the change", Style: "primary", Question: "Accept this definition?", Done: "Agents can use the tool.",
		Detail:  "Agents will read it as it stands on this page, and may do what it tells them.",
		Command: "accept-tool " + pin.Tool, Path: gateway.AcceptOrder.Path(pin.Tool), Body: gateway.AcceptInput{Digest: pin.Changed.Digest},
	}}
	return err
}
