package console

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/upstream"
)

func (v *visit) changedTools(in *inbox) error {
	pins, err := upstream.Changed(v.Call)
	for _, pin := range pins {
		in.Mine = append(in.Mine, entry{
			ID: pin.ID, Icon: "tool", Need: "Review", Headline: sentence("The tool %s has changed", pin.Tool), By: "Agents cannot use it until a member accepts the change",
		})
	}
	return err
}

// toolChange is the JSON of a tool's two definitions.
type toolChange struct{ Before, After []byte }

func (v *visit) showTool(it *item) error {
	pins, err := upstream.Changed(v.Call)
	at := slices.IndexFunc(pins, func(pin *upstream.Pin) bool { return pin.ID == it.ID })
	if err != nil || at < 0 {
		return err
	}
	pin := pins[at]
	var change toolChange
	if change.Before, err = json.Marshal(pin.Pinned.Definition); err != nil {
		return err
	}
	change.After, err = json.Marshal(pin.Changed.Definition)
	it.Template, it.Section, it.Still, it.Headline, it.Detail = "tool", "inbox", true, sentence("The tool %s has changed", pin.Tool), change
	it.Actions = []action{{
		Name: "accept", Label: "Accept the change", Style: "primary", Question: "Accept this definition?", Done: "Agents can use the tool again.",
		Detail:  "Agents will read it as it stands on this page, and may do what it tells them.",
		Command: "accept-tool " + pin.Tool, Path: upstream.AcceptOrder.Path(pin.Tool), Body: upstream.AcceptInput{Digest: pin.Changed.Digest},
	}}
	return err
}
