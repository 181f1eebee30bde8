package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/server/web"
)

// serviceURL returns where the company's MCP is served.
func (sh *shell) serviceURL() (string, error) {
	if url := cmp.Or(sh.settings.ServiceURL, sh.endpoints().MCPURL); url != "" {
		return url, nil
	}
	url := app.LocalURL(sh.settings.MCPListenAddr())
	return url + "/mcp", sh.checkAddress(url, "BYLAW_URL", sh.settings.MCPAddr != "")
}

// bridgeURL returns where the company's bridge is served.
func (f *memberFlags) bridgeURL(sh *shell) (string, error) {
	if url := cmp.Or(f.Bridge, sh.endpoints().BridgeURL); url != "" {
		return strings.TrimSuffix(url, "/"), nil
	}
	url := strings.TrimSuffix(cmp.Or(sh.settings.BridgePublicURL.Text, app.LocalURL(sh.settings.BridgeListenAddr())), "/")
	return url, sh.checkAddress(url, "--bridge", sh.settings.BridgePublicURL.Text+sh.settings.BridgeAddr+sh.settings.BridgePort != "")
}

// checkAddress reports why a command must not use the address that the settings
// or their defaults give, when no `up` runs on the data folder. Once a company
// has stopped, another may hold its port. override is how to name an address outright.
func (sh *shell) checkAddress(url, override string, addressSet bool) error {
	if databaseURL := sh.settings.DatabaseURL; databaseURL != "" {
		if err := sh.checkServesDatabase(url, databaseURL); err != nil {
			return fmt.Errorf("the company in DATABASE_URL is not running at %s: start it, or give %s (%w)", url, override, err)
		}
		return nil
	}
	dir, err := sh.dataDir()
	if err != nil {
		return nil //nolint:nilerr // with no data folder, the settings are all that names a company
	}
	folderNamed := sh.dataFlag != "" || sh.settings.DataDir != ""
	if belongsToUp(dir) || folderNamed && !addressSet {
		return fmt.Errorf("bylaw is not running on %s: start it with `bylaw up`, or give --data or %s", dir, override)
	}
	return nil
}

// checkServesDatabase compares ledgers, as a cluster's processes leave no address in the data folder.
func (sh *shell) checkServesDatabase(url, databaseURL string) error {
	pool, err := ledger.Connect(sh.ctx, databaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	head, err := ledger.ReadHead(sh.ctx, pool)
	if err != nil {
		return err
	}
	served, err := web.Ask[bridge.Info](sh.ctx, url+"/ledger", "", nil)
	if err == nil && served.LedgerID != head.LedgerID {
		return fmt.Errorf("that address serves another company, whose ledger is %.36q", served.LedgerID)
	}
	return err
}

// belongsToUp reports whether a data folder holds a company that `up` runs.
func belongsToUp(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	return has("postgres") || has(lockFile) && has("keys")
}

// stableServiceURL is the address for a client's config, which is also written while bylaw is stopped.
func (sh *shell) stableServiceURL() string {
	addr := sh.settings.MCPListenAddr()
	if dir, err := sh.dataDir(); err == nil && sh.settings.MCPAddr == "" && sh.knownStopped() {
		if port := loadPorts(dir).lastMCP(); port != 0 {
			addr = net.JoinHostPort(loopback, strconv.Itoa(port))
		}
	}
	return cmp.Or(sh.settings.MCPPublicURL.Text, sh.settings.ServiceURL, sh.endpoints().MCPURL, app.LocalURL(addr)+"/mcp")
}
