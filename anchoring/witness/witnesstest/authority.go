package witnesstest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const authorityConfig = `
[tsa]
default_tsa = test
[test]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
certs = root.pem
signer_digest = sha256
ess_cert_id_alg = sha256
default_policy = 1.2.3.4
digests = sha256
`

// Authority is `openssl ts -reply` behind an HTTP server.
type Authority struct {
	URL string
	// RootFile is the PEM file of the root that vouches for it.
	RootFile string
}

// StartAuthority runs an authority with fresh keys until the test ends.
func StartAuthority(t testing.TB) Authority {
	t.Helper()
	dir, program := t.TempDir(), testenv.Program(t, "openssl")
	openssl := func(input io.Reader, args ...string) ([]byte, error) {
		command := exec.Command(program, args...)
		command.Dir, command.Stdin = dir, input
		return command.Output()
	}
	certify := func(name string, args ...string) {
		_, err := openssl(nil, append([]string{
			"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
			"-subj", "/CN=test " + name, "-keyout", name + ".key", "-out", name + ".pem",
		}, args...)...)
		require.NoError(t, err)
	}
	certify("root")
	certify("tsa", "-CA", "root.pem", "-CAkey", "root.key",
		"-addext", "extendedKeyUsage=critical,timeStamping", "-addext", "basicConstraints=critical,CA:false")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tsa.cnf"), []byte(authorityConfig), 0o600))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, err := openssl(r.Body, "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "/dev/stdin")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = w.Write(reply)
	}))
	t.Cleanup(server.Close)
	return Authority{URL: server.URL, RootFile: filepath.Join(dir, "root.pem")}
}
