package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestASoleMembersCommands(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	chair, successor := c.with("BYLAW_KEY_FILE="+c.board[0].KeyFile), c.with("BYLAW_KEY_FILE="+c.board[1].KeyFile)
	require.Contains(t, chair.fails(1, "board", "recovery-key"), "sole member")
	alone := c.write("alone.yaml", "board: {members: [{name: "+c.board[0].Name+", address: '"+c.board[0].Address+"'}]}")
	proposal := decode[board.View](t, []byte(chair.run("policy", "propose", alone, "--json")))
	chair.run("board", "vote", proposal.ID, "approve")
	successor.run("board", "vote", proposal.ID, "approve")
	chair.run("board", "execute", proposal.ID) // waits until it has run

	cancelled := decode[board.Invitation](t, []byte(chair.run("board", "invite", "advisor", "--json")))
	chair.run("board", "invite", "auditor")
	require.Contains(t, chair.run("board", "invitations"), cancelled.ID)
	chair.run("board", "invitations", "cancel", cancelled.ID)
	open := decode[store.Page[board.Invitation]](t, []byte(chair.run("board", "invitations", "--json"))).Items
	require.Len(t, open, 1)
	require.Equal(t, "auditor", open[0].Name)

	made := decode[struct {
		Key string `json:"recovery_key"`
	}](t, []byte(chair.run("board", "recovery-key", "--json")))
	successor.with("BYLAW_RECOVERY_KEY="+made.Key).run("board", "recover")
	require.JSONEq(t, `{"items": []}`, successor.run("board", "invitations", "--json"))
}

func TestARecoveryKeyAndAnInvitationThatAReleaseStored(t *testing.T) {
	t.Parallel()
	testenv.NeedPostgres(t)
	today := newProgram(t)
	release := today
	release.Path = testenv.Release(t, releases[0])
	founder, err := drive.NewMember(today.Dir, "founder")
	require.NoError(t, err)
	successor, err := drive.NewMember(today.Dir, "successor")
	require.NoError(t, err)

	service, err := release.Up(patient(t), "--any-ports")
	require.NoError(t, err)
	t.Cleanup(service.Kill)
	code := regexp.MustCompile(`board claim (\w+)`).FindStringSubmatch(service.Log())[1]
	claimed := decode[struct {
		Key string `json:"recovery_key"`
	}](t, []byte(release.run("board", "claim", code, "--key-file", founder.KeyFile, "--json")))
	release.run("board", "invite", "advisor", "--key-file", founder.KeyFile)
	require.NoError(t, service.Stop())

	service, err = today.Up(patient(t), "--any-ports")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, service.Stop()) })
	require.Contains(t, today.run("board", "invitations"), "advisor")
	today.with("BYLAW_RECOVERY_KEY="+claimed.Key).run("board", "recover", "--key-file", successor.KeyFile)
	require.NotContains(t, today.run("board", "invitations"), "advisor")
	require.Contains(t, today.run("verify"), "1 replacement of the sole member")
}
