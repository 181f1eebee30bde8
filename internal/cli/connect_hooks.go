package cli

import (
	"slices"

	"github.com/bylaw/bylaw/mcp/clientconfig"
)

// hookSettings returns what the user's own files need for hooks.
func (c *connectCommand) hookSettings(client *clientconfig.Client, home clientconfig.Home, link clientconfig.Link) ([]clientconfig.Setting, error) {
	credential := client.HookCredential(home, link)
	switch {
	case c.Hooks && !c.Managed:
		hooks, err := client.Hooks(home, link)
		return slices.Concat(credential, hooks), err
	case c.Managed, c.Write && client.HasHookCredential(home): // a hook from before must not keep a revoked key
		return credential, nil
	}
	return nil, nil
}

func (c *connectCommand) printManaged(sh *shell, client *clientconfig.Client) error {
	link, err := c.link(sh, client)
	if err != nil {
		return err
	}
	settings, err := client.ManagedHooks(link)
	if err == nil {
		err = printSettings(sh, settings)
	}
	sh.notef("\nOnly root should be able to write these, and %s. Each user then runs this with --seat and --write.\n", link.Program)
	return err
}

func (c *connectCommand) adviseOnManaged(sh *shell) {
	if c.Managed {
		sh.notef("\nNo hook runs until an administrator installs what `bylaw connect --client %s --hooks --managed` prints.\n", c.Client)
	}
}

// printSettings prints what to add to each file.
func printSettings(sh *shell, settings []clientconfig.Setting) error {
	type addition struct {
		File string `json:"file"`
		Text string `json:"text"`
	}
	var additions []addition
	for _, group := range clientconfig.ByFile(slices.DeleteFunc(settings, func(s clientconfig.Setting) bool { return s.Optional })) {
		text, err := clientconfig.Snippet(group[0].File, group...)
		if err != nil {
			return err
		}
		additions = append(additions, addition{group[0].File, text})
	}
	if sh.json && len(additions) > 0 {
		return sh.printJSON(additions)
	}
	for _, a := range additions {
		sh.notef("\nAdd this to %s:\n\n", a.File)
		sh.printf("%s", a.Text)
	}
	return nil
}
