package drive

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/goccy/go-yaml"
)

// Member is a board member with a throwaway wallet.
type Member struct {
	Name    string `yaml:"name"`
	Address string `yaml:"address"`
	// KeyFile holds the private key as 0x-hex, for --key-file.
	KeyFile string `yaml:"-"`
	key     *ecdsa.PrivateKey
}

// NewMember makes a wallet and writes its key into dir.
func NewMember(dir, name string) (Member, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return Member{}, err
	}
	m := Member{Name: name, Address: crypto.PubkeyToAddress(key.PublicKey).Hex(), KeyFile: filepath.Join(dir, name+".key"), key: key}
	return m, os.WriteFile(m.KeyFile, []byte(hexutil.Encode(crypto.FromECDSA(key))+"\n"), 0o600)
}

// Key returns the member's private key.
func (m Member) Key() *ecdsa.PrivateKey { return m.key }

// Sign returns the member's EIP-191 signature of text.
func (m Member) Sign(text string) string {
	signature, err := crypto.Sign(accounts.TextHash([]byte(text)), m.key)
	if err != nil {
		panic(err) // a generated key signs any 32 bytes
	}
	signature[crypto.RecoveryIDOffset] += 27
	return hexutil.Encode(signature)
}

// WithRoomyQuotas adds quotas that a load of any speed stays within, unless the policy has its own. They are still counted.
func WithRoomyQuotas(policy string) string {
	if strings.Contains(policy, "quotas:") {
		return policy
	}
	return policy + "\nquotas: {calls_per_second: 10000000, open_proposals: 10000000, open_items: 100000000, bytes_per_day: 100TB}\n"
}

// NewBoard makes a board of three, and writes a policy file into dir that seats
// it. policy is YAML with any other settings, and may be empty.
func NewBoard(dir, policy string) (board []Member, policyFile string, err error) {
	for _, name := range []string{"chair", "treasurer", "secretary"} {
		member, err := NewMember(dir, name)
		if err != nil {
			return nil, "", err
		}
		board = append(board, member)
	}
	var document struct {
		Board map[string]any `yaml:"board"`
	}
	var sections map[string]any
	for _, into := range []any{&document, &sections} {
		if err := yaml.Unmarshal([]byte(policy), into); err != nil {
			return nil, "", err
		}
	}
	text, err := yaml.Marshal(with(sections, "board", with(document.Board, "members", board)))
	if err != nil {
		return nil, "", err
	}
	policyFile = filepath.Join(dir, "policy.yaml")
	return board, policyFile, os.WriteFile(policyFile, text, 0o600)
}

func with(mapping map[string]any, key string, value any) map[string]any {
	if mapping == nil {
		mapping = map[string]any{}
	}
	mapping[key] = value
	return mapping
}

// Proposal is what the proposal tools return.
type Proposal struct {
	ID           string            `json:"id"`
	State        string            `json:"state"`
	VoteMessages map[string]string `json:"vote_messages"`
	Result       jsontext.Value    `json:"result"`
}

// Vote sends a member's signed "approve" or "reject" to the bridge. A refusal is a *Refusal.
func (s *Service) Vote(ctx context.Context, m Member, p Proposal, vote string) error {
	return s.Post(ctx, "/votes", Args{"proposal_id": p.ID, "vote": vote, "signature": m.Sign(p.VoteMessages[vote])})
}

var bridgeClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: callTimeout}

// Post sends JSON to the bridge. A refusal is a *Refusal.
func (s *Service) Post(ctx context.Context, path string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.BridgeURL+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := bridgeClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	var envelope Envelope
	if json.Unmarshal(text, &envelope) != nil || envelope.Error == nil {
		return fmt.Errorf("POST %s: HTTP %s: %.500s", path, response.Status, text)
	}
	return envelope.Error
}
