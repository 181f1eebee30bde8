package console

import (
	"encoding/json/v2"
	"html/template"

	"github.com/bylaw/bylaw/mcp/gateway"
)

func init() {
	register(kind[gateway.Pin]{
		Table: &gateway.Pins, Name: "upstream tool", Plural: "upstream tools", Icon: "tool", Section: "agents",
		Entry: func(_ *visit, pin *gateway.Pin) (entry, error) {
			return entry{Headline: toolHeadline(pin), At: pin.Pinned.SeenAt, Status: stateOf(gateway.Pins.Index(pin).State)}, nil
		},
		Page: (*visit).showTool, Waiting: (*visit).changedTools,
	})
}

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
	if pin.Changed == nil {
		return sentence("The tool %s", pin.Tool)
	}
	return sentence("The tool %s "+pin.News(), pin.Tool)
}

// toolChange is a pin with the JSON of its two definitions.
type toolChange struct {
	*gateway.Pin
	Before, After []byte
}

func (v *visit) showTool(pin *gateway.Pin, it *item) (err error) {
	change := &toolChange{Pin: pin}
	it.Template, it.Detail = "tool", change
	if change.Before, err = json.Marshal(pin.Pinned.Definition); err != nil || pin.Changed == nil {
		return err
	}
	change.After, err = json.Marshal(pin.Changed.Definition)
	it.Section, it.Still = "inbox", true
	it.Actions = []action{{
		Name: "accept", Label: "Accept the change", Style: "primary", Question: "Accept this definition?", Done: "Agents can use the tool.",
		Detail:  "Agents will read it as it stands on this page, and may do what it tells them.",
		Command: "accept-tool " + pin.Tool, Path: gateway.AcceptOrder.Path(pin.Tool), Body: gateway.AcceptInput{Digest: pin.Changed.Digest},
	}}
	return err
}
