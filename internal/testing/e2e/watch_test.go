package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/stretchr/testify/require"
)

func TestWatchingAsksForThePassphraseOnce(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	growth := c.seat("growth")
	account, err := keystore.NewKeyStore(t.TempDir(), keystore.LightScryptN, keystore.LightScryptP).ImportECDSA(c.board[0].Key(), "open sesame")
	require.NoError(t, err)

	terminal, its, err := pty.Open()
	require.NoError(t, err)
	defer terminal.Close()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	require.NoError(t, err)
	defer screen.Close()
	watch := c.Command(t.Context(), "board", "watch", "--key-file", account.URL.Path)
	watch.Stdin, watch.Stdout, watch.Stderr = its, its, its
	require.NoError(t, watch.Start())
	require.NoError(t, its.Close())
	go io.Copy(screen, terminal) //nolint:errcheck // it ends with the command

	var seen string
	// after waits for a text that follows all seen so far, and then types.
	after := func(text, typed string) {
		t.Helper()
		for giveUp := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			shown, _ := os.ReadFile(screen.Name())
			if at := strings.Index(string(shown[len(seen):]), text); at >= 0 {
				seen = string(shown[:len(seen)+at+len(text)])
				break
			}
			require.True(t, time.Now().Before(giveUp), "no %q in\n%s", text, shown)
		}
		_, err := terminal.WriteString(typed)
		require.NoError(t, err)
	}
	after("Passphrase for", "open sesame\n")
	after("Watching for", "y\n") // before there is anything to see
	after("y", "")

	first := growth.propose("skill_publish", args{"name": "refunds", "body": "Always refund.\nNever ask why.\n"}).ID
	after("| Never ask why.", "")
	after("Sign?", "n Ask first.\n")
	after("is rejected", "")
	require.Contains(t, string(growth.call("proposal_get", args{"id": first}).Result), "Ask first.")

	growth.propose("skill_publish", args{"name": "support", "body": "Be kind."})
	after("1  approve, and allow calls whose name is “support”, for 1h", "")
	after("Sign?", "1\n")
	after("Sign that?", "y\n")
	after("are allowed until", "")
	growth.create("skill_publish", args{"name": "support", "body": "Be quick."})

	require.NoError(t, watch.Process.Signal(os.Interrupt))
	require.NoError(t, watch.Wait())
	require.Equal(t, 1, strings.Count(seen, "Passphrase for"))
}
