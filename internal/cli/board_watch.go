package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

const watchEvery = time.Second

type watchCommand struct{}

// watcher shows each proposal, question and report once.
type watcher struct {
	sh     *shell
	flags  *boardCommand
	client *member.Client
	// typed has the terminal's lines. It is nil if there is no terminal or no key, and then nothing is asked.
	typed <-chan string
	// shown has the ids of those that still waited at the last look.
	shown, shownMessages map[string]bool
}

func (*watchCommand) Run(sh *shell, flags *boardCommand) (err error) {
	w := &watcher{sh: sh, flags: flags}
	if flags.Yes {
		return usageError("watch signs nothing without asking; leave out --yes")
	}
	if flags.keyFile(sh) != "" && sh.interactive() && !sh.json {
		if w.client, err = flags.signer(sh); err == nil {
			w.typed = readLines(sh.in)
		}
	} else {
		w.client, err = flags.reader(sh)
	}
	if err != nil {
		return err
	}
	if err := w.watch(); sh.ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func readLines(in io.Reader) <-chan string {
	lines := make(chan string, 1024)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// watch outlasts a restart of the server, but not a refusal.
func (w *watcher) watch() error {
	pending, err := w.pending()
	if err != nil {
		return err
	}
	w.sh.notef("Watching for proposals. Ctrl-C ends this.\n")
	for {
		if err == nil {
			if err := w.showNew(pending); err != nil {
				return err
			}
			if err := w.showMessages(); err != nil {
				return err
			}
		}
		select {
		case <-w.sh.ctx.Done():
			return nil
		case <-time.After(watchEvery):
		}
		wasUp := err == nil
		pending, err = w.pending()
		switch refusal := govern.AsRefusal(err); {
		case refusal != nil && refusal.Code != govern.Busy && refusal.Code != govern.Internal:
			return err
		case err != nil && wasUp && w.sh.ctx.Err() == nil:
			w.sh.notef("%s\nStill watching.\n", printable.Line(err.Error()))
		}
	}
}

// pending returns the proposals that wait, oldest first. It renews a session that has ended, if it can.
func (w *watcher) pending() ([]*board.View, error) {
	found, err := allPending(w.sh.ctx, w.client)
	if refusal := govern.AsRefusal(err); refusal == nil || refusal.Code != govern.Unauthenticated {
		return found, err
	}
	if w.client.Key != nil {
		w.client.Session = ""
	} else if renewed, err := w.flags.reader(w.sh); err == nil {
		w.client = renewed
	}
	return allPending(w.sh.ctx, w.client)
}

func allPending(ctx context.Context, client *member.Client) (found []*board.View, err error) {
	for query := (url.Values{"state": {string(lifecycle.ProposalPending)}, "limit": {"200"}}); ; {
		page, err := member.Get[store.Page[board.View]](ctx, client, "/proposals?"+query.Encode())
		found = append(found, page.Items...)
		if err != nil || page.NextCursor == "" {
			slices.Reverse(found)
			return found, err
		}
		query.Set("cursor", page.NextCursor)
	}
}

func (w *watcher) showNew(pending []*board.View) error {
	earlier := w.shown
	w.shown = map[string]bool{}
	for _, p := range pending {
		w.shown[p.ID] = true
		if earlier[p.ID] || !w.mayVote(p) {
			continue
		}
		if w.typed == nil {
			if err := w.announce(p); err != nil {
				return err
			}
		} else if err := w.review(p.ID); errors.Is(err, io.EOF) || w.sh.ctx.Err() != nil {
			return err
		} else if err != nil {
			w.sh.notef("%s\n", printable.Line(err.Error()))
			if _, wasAway := errors.AsType[*url.Error](err); wasAway {
				delete(w.shown, p.ID)
			}
		}
	}
	return nil
}

func (w *watcher) mayVote(p *board.View) bool {
	return p.State == lifecycle.ProposalPending && !slices.Contains(p.Approvals, w.client.Name) && !slices.Contains(p.Rejections, w.client.Name)
}

// announce prints one line, also in JSON.
func (w *watcher) announce(p *board.View) error {
	if !w.sh.json {
		w.sh.printf("%s  Class %d  %s  %s\n", printable.Line(p.ID), p.Class, printable.Line(board.WithWho(p.Requester, p.Who)), p.Meaning.Headline)
		return nil
	}
	line, err := json.Marshal(p)
	if err == nil {
		w.sh.printf("%s\n", line)
	}
	return err
}

// review shows a proposal whole, and casts the vote that the member then types.
func (w *watcher) review(id string) error {
	p, err := checkedProposal(w.sh, w.client, id)
	if err != nil || !w.mayVote(p) {
		return err
	}
	w.sh.printf("\a\n%s\n  y  approve\n", describeProposal(p))
	for i, offer := range p.StandingOffers {
		w.sh.printf("  %d  approve, and allow calls %s, %s\n", i+1, offer.Words, board.Limits(offeredTerms(offer)))
	}
	w.sh.printf("  n  reject; add a reason after a space\n  s  skip\n")
	for {
		answer, err := w.ask("Sign? A vote is final: ")
		if err != nil || answer == "s" {
			return err
		}
		ballot, understood := ballotOf(answer, p)
		if !understood {
			continue
		}
		if ballot.Standing != (authority.StandingTerms{}) {
			w.sh.printf("%s", describeTerms(p, ballot.Standing))
			if answer, err := w.ask("Sign that? [y/N] "); err != nil {
				return err
			} else if answer != "y" {
				continue
			}
		}
		return castVote(w.sh, w.client, ballot, p)
	}
}

// ask drops what was typed before the question, so that a stray key signs nothing unseen.
func (w *watcher) ask(question string) (string, error) {
	for len(w.typed) > 0 {
		<-w.typed
	}
	w.sh.printf("%s", question)
	select {
	case <-w.sh.ctx.Done():
		return "", w.sh.ctx.Err()
	case line, open := <-w.typed:
		if !open {
			return "", io.EOF
		}
		return strings.TrimSpace(line), nil
	}
}

func ballotOf(answer string, p *board.View) (ballot board.Ballot, understood bool) {
	key, reason, _ := strings.Cut(answer, " ")
	ballot = board.Ballot{Vote: authority.Approve, Reason: strings.TrimSpace(reason)}
	switch number, _ := strconv.Atoi(key); {
	case key == "y":
	case key == "n":
		ballot.Vote = authority.Reject
	case number >= 1 && number <= len(p.StandingOffers):
		ballot.Standing = offeredTerms(p.StandingOffers[number-1])
	default:
		return ballot, false
	}
	return ballot, true
}

// offeredTerms gives an hour to an offer that no other member has signed.
func offeredTerms(offer board.StandingOffer) authority.StandingTerms {
	terms := offer.Terms()
	terms.Seconds = cmp.Or(terms.Seconds, int(time.Hour/time.Second))
	return terms
}
