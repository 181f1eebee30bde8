package cli

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/durable"
	"github.com/bylaw/bylaw/internal/policy"
)

// sandboxParts each stand in for something that is not configured. They run
// before the company is opened, so they can fill in settings and the founding policy.
var sandboxParts = []func(*stack) error{
	seatPracticeBoard,
	startPracticeChain,
	startPracticeForum,
	startPracticeAgents,
}

// practiceMembers is the board of a sandbox that was given none.
var practiceMembers = []string{"chair", "treasurer", "secretary"}

func (s *stack) startSandbox() error {
	for i := 0; s.sandbox && i < len(sandboxParts); i++ {
		if err := sandboxParts[i](s); err != nil {
			return fmt.Errorf("start the sandbox: %w", err)
		}
	}
	return nil
}

func (s *stack) practiceKeyFile(name string) string {
	return filepath.Join(s.dir, "sandbox", name+".key")
}

// practiceKey returns a wallet that lies in a plain file, which only a sandbox may do.
func (s *stack) practiceKey(name string) (*ecdsa.PrivateKey, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return nil, err
	}
	if err := durable.WriteNew(s.practiceKeyFile(name), []byte(authority.FormatKey(key)+"\n")); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return s.readKey(s.practiceKeyFile(name))
}

func seatPracticeBoard(s *stack) (err error) {
	if len(s.founding.Board.Members) > 0 {
		return nil
	}
	var members []policy.Member
	for _, name := range practiceMembers {
		key, err := s.practiceKey(name)
		if err != nil {
			return err
		}
		members = append(members, policy.Member{Name: name, Address: authority.Address(key)})
	}
	s.founding, err = s.founding.WithMembers(members)
	return err
}
