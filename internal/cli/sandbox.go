package cli

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
	"github.com/bylaw/bylaw/internal/server/web"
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
	if err := atomicfile.WriteNew(s.practiceKeyFile(name), []byte(authority.FormatKey(key)+"\n")); err != nil && !errors.Is(err, fs.ErrExist) {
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

// servePractice serves a part of the sandbox, on the port that it had last time if it can, and returns its URL.
func (s *stack) servePractice(part string, build func(url string) (http.Handler, error)) (url string, err error) {
	err = s.ports.onAnyPort(part, func(addr string) (string, error) {
		listener, err := s.listen("the practice "+part, addr, "--sandbox")
		if err != nil {
			return "", err
		}
		url = app.LocalURL(listener.Addr().String())
		handler, err := build(url)
		if err != nil {
			return "", err
		}
		ctx, stop := context.WithCancel(context.WithoutCancel(s.ctx))
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			_ = web.Serve(ctx, listener, handler) // its callers report a practice server that has stopped
		}()
		s.onClose(func() { stop(); <-stopped })
		return listener.Addr().String(), nil
	})
	return url, err
}

// offerPracticeKeys lets the console sign with those of a sandbox's practice keys that are on its board.
func (s *stack) offerPracticeKeys() error {
	if !s.sandbox {
		return nil
	}
	view, err := s.app.Engine.View(s.ctx)
	if err != nil {
		return err
	}
	seated := map[string]*ecdsa.PrivateKey{}
	for _, name := range practiceMembers {
		if key, err := s.readKey(s.practiceKeyFile(name)); err == nil {
			if member, ok := view.Policy.MemberByAddress(authority.Address(key)); ok && member.Name == name {
				seated[name] = key
			}
		}
	}
	if len(seated) > 0 {
		s.app.Console.Practice = console.NewPractice(seated)
	}
	return nil
}

// announcePractice says how to act as a member of a practice board.
func (s *stack) announcePractice(flags string) {
	practice := s.app.Console.Practice
	for _, name := range practiceMembers {
		if practice != nil && practice.Keys[name] != nil {
			s.printf("The board is a practice one. Sign in and vote as any of its members, in a browser or a terminal:\n  %s\n  bylaw board list --key-file %s%s\n\n",
				practice.Link(s.app.ConsoleURL(), name), shellQuote(s.practiceKeyFile(name)), flags)
			return
		}
	}
}
