package cli

import (
	"encoding/json/v2"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/keys"
)

// startPracticeAgents has a new company's policy list their hosts, and trust their
// maker and a certifier. The research agent is left for the board to certify.
func startPracticeAgents(s *stack) error {
	maker, err := s.practiceSigner("agents")
	if err != nil {
		return err
	}
	certifier, err := s.practiceSigner("certifier")
	if err != nil {
		return err
	}
	hiring := s.founding.Hiring
	hiring.TrustedKeys = append(slices.Clone(hiring.TrustedKeys), maker.Public)
	hiring.Certifiers = map[string][]policy.PublicKey{"practice": {certifier.Public}}
	maps.Copy(hiring.Certifiers, s.founding.Hiring.Certifiers)

	s.urls.PracticeAgents = map[string]string{}
	for _, agent := range agents.All {
		url, err := s.servePractice(agent.Name+"_agent", func(url string) (http.Handler, error) {
			vouching := certifier
			if agent.Name == agents.Research.Name {
				vouching = nil
			}
			signed, err := agent.Card(url, maker, vouching)
			return agent.Handler(signed), err
		})
		if err != nil {
			return err
		}
		s.urls.PracticeAgents[agent.Name] = url
		hiring.Hosts = append(slices.Clone(hiring.Hosts), strings.TrimPrefix(url, "http://"))
	}
	s.founding, err = s.founding.WithHiring(hiring)
	return err
}

// practiceSigner keeps a key in the sandbox's folder, with its JWKS beside it.
func (s *stack) practiceSigner(name string) (*card.Signer, error) {
	dir := filepath.Join(s.dir, "sandbox")
	key, err := keys.Folder{Dir: dir, Create: true}.P256(name)
	if err != nil {
		return nil, err
	}
	signer, err := card.NewSigner(key)
	if err != nil {
		return nil, err
	}
	public, err := json.Marshal(card.KeySet{Keys: []policy.PublicKey{signer.Public}})
	if err != nil {
		return nil, err
	}
	return signer, atomicfile.Replace(filepath.Join(dir, name+".jwks.json"), public)
}

func (s *stack) listPracticeAgents() {
	if len(s.urls.PracticeAgents) == 0 {
		return
	}
	s.printf("Practice agents, for `bylaw hire` and `bylaw card`:\n")
	for _, agent := range agents.All {
		s.printf("  %-12s %s\n", agent.Name, s.urls.PracticeAgents[agent.Name])
	}
	s.printf("\n")
}
