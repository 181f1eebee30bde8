package console_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	devtools "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/page"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/console"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAnotherLocalServerGetsNoSession(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("chair", "board")
	received := make(chan http.Header, 1)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == console.Path {
			received <- r.Header
		}
		_, _ = w.Write([]byte(`<!doctype html><p>Another program`))
	}))
	defer other.Close()

	b.open(strings.Replace(other.URL, "127.0.0.1", "localhost", 1) + console.Path)
	headers := <-received
	require.Empty(t, headers.Get("Cookie")+headers.Get("Authorization"))

	second := b.tab()
	second.open(f.url + "board")
	require.Equal(t, "Board", second.text("h1"), "the session serves every tab")
}

func TestASessionOutlastsAForcedReloadAndDownloads(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("chair", "ledger")
	evaluate[bool](b, `window.left = true`)
	command(b, page.Reload, page.ReloadParams{IgnoreCache: new(true)})
	b.until(`!window.left && document.body.className == "app"`)

	dir := t.TempDir()
	command(b, devtools.SetDownloadBehavior, devtools.SetDownloadBehaviorParams{Behavior: devtools.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
	b.click("#export")
	var saved []string
	require.Eventually(t, func() bool {
		saved, _ = filepath.Glob(filepath.Join(dir, "ledger-*.zip"))
		return len(saved) == 1
	}, patience, 25*time.Millisecond)
	export, err := os.ReadFile(saved[0])
	require.NoError(t, err)
	require.Contains(t, unzip(t, string(export))["ledger.jsonl"], f.Writer.ID())
}
