package config

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualListsEachSettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/settings.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(manual), "| Setting | Default | Means |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	listed := map[string]string{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		for _, name := range regexp.MustCompile("`([A-Z_]+)`").FindAllStringSubmatch(cells[1], -1) {
			listed[name[1]] = cells[2]
		}
	}
	var check func(reflect.Type)
	check = func(section reflect.Type) {
		for field := range section.Fields() {
			if name := field.Tag.Get("env"); name != "" {
				require.Contains(t, listed, name)
				if value := field.Tag.Get("default"); value != "" {
					require.Contains(t, listed[name], "`"+value+"`", name)
				}
				delete(listed, name)
			} else if field.Type.Kind() == reflect.Struct {
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[Config]())
	for name := range listed {
		require.Contains(t, []string{"BYLAW_POSTGRES_MIRROR", "TEMPORAL_API_KEY", "TEMPORAL_TLS"}, name, "it is not in Config")
	}
}

func TestABadSettingIsNamedOnlyInItsOwnSection(t *testing.T) {
	c := Parse(Env{"SHUTDOWN_DELAY": "soon", "UPSTREAM_TIMEOUT": "1h", "OTEL_EXPORTER_OTLP_HEADERS": "hunter2", "OTEL_EXPORTER_OTLP_ENDPOINT": "hunter2"})
	require.NoError(t, c.Err)
	require.ErrorContains(t, c.Shutdown.Err, `SHUTDOWN_DELAY: "soon" is not a length of time`)
	require.EqualError(t, c.Upstream.Err, "UPSTREAM_TIMEOUT may be at most 9m0s")
	require.EqualError(t, c.Traces.Err, "OTEL_EXPORTER_OTLP_HEADERS must be a list such as name=value,other=value")
	require.EqualError(t, c.Collector.Err, "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL that starts with http:// or https://")
	require.ErrorContains(t, Parse(Env{"OUTBOX_RETRY_DELAYS": "1s,,2s"}).Err, "OUTBOX_RETRY_DELAYS")
}

func load(t *testing.T, dotenv string, environ ...string) (Env, error) {
	path := filepath.Join(t.TempDir(), ".env")
	require.NoError(t, os.WriteFile(path, []byte(dotenv), 0o600))
	return LoadEnv(path, environ)
}

func TestADotenvFileAsWindowsSavesIt(t *testing.T) {
	settings, err := load(t, "\ufeffBRIDGE_PORT=4000\r\n\r\n# a note\r\nexport MCP_ADDR=\":4001\"\r\nANCHOR_EVERY=1h\r\n", "ANCHOR_EVERY=2h")
	require.NoError(t, err)
	require.Equal(t, Env{"BRIDGE_PORT": "4000", "MCP_ADDR": ":4001", "ANCHOR_EVERY": "2h"}, settings)
}

func TestABadDotenvFileIsNotQuoted(t *testing.T) {
	_, err := load(t, "BRIDGE_SHARED_SECRET=\"hunter2\n")
	require.ErrorContains(t, err, "quote that is not closed")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestLogsCanBeJSON(t *testing.T) {
	var out bytes.Buffer
	log, err := Parse(Env{"LOG_FORMAT": "JSON", "LOG_LEVEL": "warn"}).Logger(&out)
	require.NoError(t, err)
	log.Info("dropped")
	log.Warn("kept")
	require.Regexp(t, `^\{"time":"[^"]+","level":"WARN","msg":"kept"\}\n$`, out.String())
	_, err = Parse(Env{"LOG_FORMAT": "xml"}).Logger(&out)
	require.ErrorContains(t, err, "LOG_FORMAT")
}
