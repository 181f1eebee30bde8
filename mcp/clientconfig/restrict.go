package clientconfig

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
)

// toolNaming is how a client's rules name a tool: prefix, server, separator, tool, suffix.
type toolNaming struct{ prefix, separator, suffix string }

// restrict applies what a file says of its servers outside their entries.
func restrict(entries []*Entry, client *Client, root map[string]jsontext.Value) []*Entry {
	switch client.Name {
	case opencode.Name:
		for _, key := range []string{"tools", "permission"} {
			denyWhere(entries, client, root[key], func(rule jsontext.Value) bool { return string(rule) == "false" || string(rule) == `"deny"` })
		}
		for _, rule := range items(root["permissions"]) {
			var action string
			if string(lookUp(rule, "effect")) == `"deny"` && json.Unmarshal(lookUp(rule, "action"), &action) == nil {
				client.toolNaming.deny(entries, action)
			}
		}
	case zed.Name:
		denyWhere(entries, client, lookUp(root["agent"], "tool_permissions", "tools"), func(rule jsontext.Value) bool {
			return string(lookUp(rule, "default")) == `"deny"`
		})
	case gemini.Name:
		for _, e := range entries {
			e.Denied = slices.Concat(e.Denied, texts(root["excludeTools"]), texts(lookUp(root["tools"], "exclude")))
		}
	}
	allowed, excluded := texts(lookUp(root["mcp"], "allowed")), texts(lookUp(root["mcp"], "excluded"))
	return slices.DeleteFunc(entries, func(e *Entry) bool {
		return slices.Contains(excluded, e.Name) || len(allowed) > 0 && !slices.Contains(allowed, e.Name)
	})
}

// denyWhere applies an object of rules by tool.
func denyWhere(entries []*Entry, client *Client, object jsontext.Value, denies func(rule jsontext.Value) bool) {
	rules := members(object)
	for _, pattern := range sortedKeys(rules) {
		if denies(rules[pattern]) {
			client.toolNaming.deny(entries, pattern)
		}
	}
}

// deny turns off the tools that a pattern names. One for all of the client's tools stays the client's, as it covers bylaw's too.
func (n toolNaming) deny(entries []*Entry, pattern string) {
	pattern = strings.TrimSuffix(pattern, n.suffix)
	for _, e := range entries {
		server := n.prefix + e.path[len(e.path)-1]
		isWholeServer := n.prefix != "" && pattern == server || pattern != "*" && strings.HasSuffix(pattern, "*") && matches(pattern, server+n.separator)
		if tools, ok := strings.CutPrefix(pattern, server+n.separator); ok {
			e.Denied = append(slices.Clip(e.Denied), tools)
		} else if isWholeServer {
			e.Denied = append(slices.Clip(e.Denied), "*")
		}
	}
}

// texts returns nothing unless the value is a list of texts.
func texts(value jsontext.Value) (all []string) {
	_ = json.Unmarshal(value, &all, anyText)
	return all
}
