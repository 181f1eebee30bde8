package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/store"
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
