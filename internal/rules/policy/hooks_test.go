package policy

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func commandFacts(program string, args ...any) Facts {
	return Facts{Arguments: map[string]any{"project": "/p", "parts": []any{map[string]any{"text": program, "program": program, "args": args}}}}
}

func TestAGroupAddsToAListWithoutItsExceptions(t *testing.T) {
	p, err := Load([]byte("hooks: {lists: {ordinary: {ours: [git push origin feature/* $, git reset --hard]}}}"))
	require.NoError(t, err)
	for class, commands := range map[int][][]any{
		0: {{"status"}, {"push", "origin", "feature/a"}, {"reset", "--hard"}},
		2: {{"push", "origin", "main"}, {"push", "origin", "feature/a", "-f"}, {"--unknown", "status"}, {"branch", "-vD", "a"}, {"checkout", "--forc"}},
	} {
		for _, args := range commands {
			verdict, err := p.Classify("host__shell", commandFacts("git", args...))
			require.NoError(t, err)
			assert.Equal(t, class, verdict.Class, args)
		}
	}
	_, err = p.Classify("host__shell", Facts{})
	require.Error(t, err)
}

func TestAMistakeInAHooksRuleIsNamed(t *testing.T) {
	for rule, want := range map[string]string{
		`host__shell: {raise: [{when: 'listed(part, "ordinry")', class: 2}]}`: `the nearest is "ordinary"`,
		`host__shell: {raise: [{when: 'part.progam == "a"', class: 2}]}`:      `the nearest is "program"`,
		`files__write: {raise: [{when: 'part.program == "a"', class: 2}]}`:    "only for the rules of hooks",
	} {
		_, err := Load([]byte("tools: {" + rule + "}"))
		assert.ErrorContains(t, err, want)
	}
	_, err := Load([]byte(`tools: {files__write: {facts: [a], raise: [{when: 'facts.a.exists(part, part == "")', class: 2}]}}`))
	require.NoError(t, err, "a loop's own variable may have that name")
}

func TestASessionInTheHomeFolderOwnsNeitherItsSettingsNorTheSystem(t *testing.T) {
	for _, project := range []string{"/home/dev", "/"} {
		view := &listView{lists: Default().lists, project: project, home: "/home/dev"}
		assert.True(t, view.hasText("writable", "/home/dev/notes.txt"))
		assert.False(t, view.hasText("writable", "/home/dev/.bashrc"))
		assert.False(t, view.hasText("writable", "/etc/hosts"))
		assert.True(t, view.hasText("credentials", "/home/dev/.config/gh/hosts.yml"))
	}
}

func TestTheFirstReleasesPolicyHasTheStarterRulesAndIsOfferedThem(t *testing.T) {
	text, err := os.ReadFile("testdata/release-1.json")
	require.NoError(t, err)
	p, err := FromJSON(text)
	require.NoError(t, err)
	verdict, err := p.Classify("host__shell", commandFacts("git", "push"))
	require.NoError(t, err)
	require.Equal(t, 2, verdict.Class)

	upgrade, err := p.Upgrade()
	require.NoError(t, err)
	require.Contains(t, upgrade.YAML, "host__shell")
	next, err := p.PatchYAML([]byte(upgrade.YAML))
	require.NoError(t, err)
	require.Equal(t, Default().Hooks, next.Hooks)
	require.Equal(t, Default().Tools["host__shell"], next.Tools["host__shell"])
}
