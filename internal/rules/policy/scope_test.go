package policy_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func TestAScopeHoldsOnlyWhereThereIsNoDoubt(t *testing.T) {
	links := map[string]string{"/docs/out": "/etc", "/docs/in": "/docs/sub", "/docs/unreadable": "", "/swapped": "/"}
	read := func(path string) (string, bool) { target, found := links[path]; return target, found }
	const inDocs = `under(facts.path, "/docs")`
	for _, test := range []struct {
		when, arguments string
		want            bool
	}{
		{inDocs, `{"path":"/docs/a.md","text":"x"}`, true},
		{inDocs, `{"path":"/docs/in/a.md"}`, true},
		{inDocs, `{"path":"/docs-old/a.md"}`, false},
		{inDocs, `{"path":"/docs/../etc/a"}`, false},
		{inDocs, `{"path":"/docs/out/a"}`, false},
		{inDocs, `{"path":"/docs/out/../a"}`, false},
		{inDocs, `{"path":"/docs/unreadable/a"}`, false},
		{inDocs, `{"path":"a.md"}`, false},
		{inDocs, `{"path":7}`, false},
		{inDocs, `{}`, false},
		{inDocs, `{"path":"/docs/a","Path":"/etc/a"}`, false},
		{`under(facts.path, "/swapped")`, `{"path":"/swapped/etc/a"}`, false},
		{`!under(facts.path, "/etc")`, `{"path":"../etc/a"}`, false},
		{`!under(facts.path, "/etc")`, `{"path":"/docs/out/a"}`, false},
		{`facts.path.startsWith("/docs/")`, `{"path":"/docs/../etc/a"}`, false},
		{`facts.command == "/bin/ls"`, `{"command":"/bin/rm x/../ls"}`, false},
		{`facts.paths.all(p, under(p, "/docs"))`, `{"paths":["/docs/a","/docs/b"]}`, true},
		{`facts.paths.all(p, under(p, "/docs"))`, `{"paths":["/docs/a","/docs/out/b"]}`, false},
		{`facts.n < 5 && !has(facts.force)`, `{"n":4}`, true},
		{`facts.n < 5 && !has(facts.force)`, `{"n":4,"force":true}`, false},
		{`facts.name == ` + policy.Literal("a\"\\ é\u202e\ufe0f"), `{"name":"a\"\\ é\u202e\ufe0f"}`, true},
	} {
		scope, err := policy.CompileScope(test.when)
		require.NoError(t, err, test.when)
		facts, _ := policy.Default().ScopeFacts(scope, "files__write", []byte(test.arguments), policy.Facts{}, read)
		require.Equal(t, test.want, scope.Contains(facts), "%s of %s", test.when, test.arguments)
	}
}

func TestAScopeReadsOnlyNamedArguments(t *testing.T) {
	for _, when := range []string{`size(facts) == 1`, `facts.all(name, name == "path")`, `facts[facts.key] == 1`, `who == "ci"`, `args.path == "a"`, `facts.path ==`, `1`} {
		_, err := policy.CompileScope(when)
		require.Error(t, err, when)
	}
}
