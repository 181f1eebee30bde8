package demo

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
)

// playAudit comes last, so that it covers all that the other chapters did.
func playAudit(s *Story) {
	s.say("bylaw signs a checkpoint of its ledger, and anchors it on the practice chain.")
	s.quote(s.output("anchor"))

	keys, ledger := filepath.Join(s.Dir, "pinned-keys.json"), filepath.Join(s.Dir, "ledger.jsonl")
	must(os.WriteFile(keys, s.output("keys"), 0o600))
	export := s.output("export", "--with-facts")
	verify := []string{"verify", ledger, "--keys", keys, "--rpc", s.Settings.Chain.RPCURL}

	s.say("Someone edits an export, to blame the critic's issue on growth.")
	must(os.WriteFile(ledger, bytes.Replace(export, []byte("seat:critic"), []byte("seat:growth"), 1), 0o600))
	var verdict bytes.Buffer
	expect(s.Capture(&verdict, verify...) != nil && bytes.HasPrefix(verdict.Bytes(), []byte("INVALID")), "an edited ledger verified")
	s.quote(verdict.Bytes())

	s.say("An auditor verifies the real one, with nothing but the pinned keys and the chain.")
	must(os.WriteFile(ledger, export, 0o600))
	s.quote(s.output(verify...))
}

// output runs a command that must succeed, and returns what it printed.
func (s *Story) output(args ...string) []byte {
	var out bytes.Buffer
	err := s.Capture(&out, args...)
	expect(err == nil, "`bylaw %s` failed: %v\n%s", args[0], err, &out)
	return out.Bytes()
}

func (s *Story) quote(output []byte) {
	for line := range strings.Lines(string(output)) {
		s.say("  | %s", strings.TrimRight(line, "\n"))
	}
}
