// Package config turns the environment and a .env file into bylaw's typed settings.
package config

import (
	"cmp"
	"log/slog"
	"time"
)

// Config is every setting. An env tag names its variable, and default and max are
// written as its value is. A bad value is reported in the Err of the struct that
// holds it, so that it stops only the commands that use that struct.
type Config struct {
	// Env has the open-ended ones: keys, seats' secrets, upstream servers' variables and Temporal's own.
	Env
	// Err stops every command that opens the company.
	Err error

	DataDir     string `env:"BYLAW_DATA"`    // the data folder, unless --data names one
	XDGDataHome string `env:"XDG_DATA_HOME"` // the parent of the default data folder

	DatabaseURL string `env:"DATABASE_URL"`          // replaces the embedded Postgres
	ServiceRole string `env:"DATABASE_SERVICE_ROLE"` // is granted the rights that serve and worker need

	TemporalAddress   string `env:"TEMPORAL_ADDRESS"`                     // replaces the embedded Temporal
	TemporalNamespace string `env:"TEMPORAL_NAMESPACE" default:"default"` // holds the workflows
	TemporalUI        struct {
		Err error
		URL URL `env:"TEMPORAL_UI_URL"` // what the console links to
	}

	MCPAddr         string `env:"MCP_ADDR"`             // see MCPListenAddr
	BridgeAddr      string `env:"BRIDGE_ADDR"`          // see BridgeListenAddr
	BridgePort      string `env:"BRIDGE_PORT"`          // the same, on loopback
	MetricsAddr     string `env:"METRICS_ADDR"`         // turns on metrics and a worker's probes
	MCPPublicURL    URL    `env:"MCP_PUBLIC_URL"`       // MCP's name behind a proxy
	BridgePublicURL URL    `env:"BRIDGE_PUBLIC_URL"`    // the bridge's, and the passkeys' domain
	SharedSecret    string `env:"BRIDGE_SHARED_SECRET"` // lets a front end pause, object and withdraw

	SessionIdle     time.Duration `env:"UPSTREAM_IDLE_TIMEOUT" default:"30m"`    // ends a caller's unused session of an upstream server
	SessionsPerSeat int           `env:"UPSTREAM_SESSIONS_PER_SEAT" default:"8"` // limits one seat's sessions
	Sessions        int           `env:"UPSTREAM_SESSIONS" default:"64"`         // limits all of them

	PaymentURL    string `env:"PAYMENT_WEBHOOK_URL"`    // without it, payments are only booked
	PaymentSecret string `env:"PAYMENT_WEBHOOK_SECRET"` // signs requests to it

	ForumURL            URL           `env:"FORUM_API_BASE"`                // where posts go
	ForumKey            string        `env:"COMPANY_FORUM_PRIVATE_KEY"`     // signs posts, which wait without it
	ForumPathTemplate   string        `env:"FORUM_PATH_TEMPLATE"`           // for a forum with another API: a post's path,
	ForumSignedTemplate string        `env:"FORUM_SIGNED_TEMPLATE"`         // the text that is signed,
	ForumBodyTemplate   string        `env:"FORUM_BODY_TEMPLATE"`           // and the request's body
	ForumFeedPath       string        `env:"FORUM_FEED_PATH"`               // where the sentinel's posts are read from
	ForumReadEvery      time.Duration `env:"FORUM_READ_EVERY" default:"5m"` // and how often

	NotifyURL    URL           `env:"NOTIFY_WEBHOOK_URL"`               // where the board's notices go
	NotifySecret string        `env:"NOTIFY_WEBHOOK_SECRET"`            // signs them
	NotifyFormat string        `env:"NOTIFY_FORMAT"`                    // a chat service, if the URL does not show which
	DigestEvery  time.Duration `env:"NOTIFY_DIGEST_EVERY" default:"5m"` // the least time between digests

	// RetryDelays are the waits between attempts at a payment, post or notice.
	RetryDelays []time.Duration `env:"OUTBOX_RETRY_DELAYS" default:"5s,1m,10m,1h"`
	// OutboxTimeout is the time for one attempt, well within what Temporal gives its activity.
	OutboxTimeout time.Duration `env:"OUTBOX_TIMEOUT" default:"15s" max:"5m"`

	AnchorEvery time.Duration `env:"ANCHOR_EVERY" default:"1h"` // how often the ledger is anchored
	AnchorDir   string        `env:"ANCHOR_DIR"`                // a folder as a witness
	TSAURL      string        `env:"ANCHOR_TSA_URL"`            // a timestamp authority as a witness
	TSARoots    string        `env:"ANCHOR_TSA_ROOTS"`          // a PEM file of its root certificates
	Chain       struct {
		Err           error
		RPCURL        string `env:"ANCHOR_RPC_URL"`                    // a chain as a witness
		PrivateKey    string `env:"ANCHOR_PRIVATE_KEY"`                // the account that pays
		ID            uint64 `env:"ANCHOR_CHAIN_ID"`                   // 0 is that of the first anchor
		Confirmations uint64 `env:"ANCHOR_CONFIRMATIONS"`              // 0 waits for the chain's finality
		MaxFeeGwei    string `env:"ANCHOR_MAX_FEE_GWEI" default:"200"` // the most to pay for a unit of gas
	}

	Tokens struct {
		Err error
		TTL time.Duration `env:"JWT_TTL_SECONDS" default:"3600"` // a token's life
	}
	Upstream struct {
		Err     error
		Timeout time.Duration `env:"UPSTREAM_TIMEOUT" default:"60s" max:"9m"` // how long a server may stay silent
	}
	Shutdown struct {
		Err   error
		Delay time.Duration `env:"SHUTDOWN_DELAY"`                        // time for a load balancer to turn away
		Grace time.Duration `env:"SHUTDOWN_GRACE" default:"20s" max:"9m"` // time for approved outside calls to end
	}
	Log struct {
		Err    error
		Format logFormat  `env:"LOG_FORMAT" default:"text"` // or json
		Level  slog.Level `env:"LOG_LEVEL" default:"info"`  // or debug, warn or error
	}

	TracesURL URL `env:"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"` // where spans go, in place of Collector
	Collector struct {
		Err error
		URL URL `env:"OTEL_EXPORTER_OTLP_ENDPOINT"` // takes spans at /v1/traces
	}
	Traces struct {
		Err     error
		Headers map[string]string `env:"OTEL_EXPORTER_OTLP_HEADERS"`          // sent with spans
		Service string            `env:"OTEL_SERVICE_NAME" default:"bylaw"`   // this service's name in them
		Ratio   float64           `env:"OTEL_TRACES_SAMPLER_ARG" default:"1"` // the share of traces to keep
	}

	ServiceURL  string `env:"BYLAW_URL"`            // where an agent's commands find MCP
	SeatKey     string `env:"BYLAW_SEAT_KEY"`       // the seat's credential for them,
	SeatToken   string `env:"BYLAW_SEAT_TOKEN"`     // or its token
	KeyFile     string `env:"BYLAW_KEY_FILE"`       // a member's key file
	Passphrase  string `env:"BYLAW_KEY_PASSPHRASE"` // opens it without a prompt
	RecoveryKey string `env:"BYLAW_RECOVERY_KEY"`   // spares the prompt for that key
}

// MCPListenAddr returns where MCP listens.
func (c *Config) MCPListenAddr() string { return cmp.Or(c.MCPAddr, "127.0.0.1:3030") }

// BridgeListenAddr returns where the bridge listens.
func (c *Config) BridgeListenAddr() string {
	return cmp.Or(c.BridgeAddr, "127.0.0.1:"+cmp.Or(c.BridgePort, "3031"))
}
