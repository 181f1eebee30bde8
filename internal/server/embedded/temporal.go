// Package embedded runs the Temporal server and its web UI inside this process.
// Linking it is slow, so only the command imports it.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/bylaw/bylaw/internal/server/web"
)

const (
	clusterName = "active"
	// historyShards is fixed for the life of a database: Temporal ignores a later change.
	historyShards = 4
)

// TemporalConfig says where the Temporal server listens and keeps its state.
type TemporalConfig struct {
	// DatabaseURL names a Postgres database. Temporal keeps to two schemas of
	// its own there, so the role needs no right beyond CREATE on that database.
	DatabaseURL string
	// Addr is a loopback host:port. Port 0 means any.
	Addr string
	// Log receives the server's errors. Nil discards them.
	Log *slog.Logger
}

// Temporal is a running Temporal server.
type Temporal struct {
	// Addr is the host:port that clients dial.
	Addr string
	stop func() error
}

// StartTemporal brings Temporal's tables up to date, starts the server and waits
// until it answers. A database serves one embedded server at a time. ctx bounds only the start.
func StartTemporal(ctx context.Context, cfg TemporalConfig) (*Temporal, error) {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	ports, err := reserveServicePorts(cfg.Addr)
	if err != nil {
		return nil, err
	}
	defer ports.release()

	logger := newServerLogger(cfg.Log)
	store, err := openStore(ctx, cfg.DatabaseURL, logger)
	if err != nil {
		return nil, fmt.Errorf("prepare Temporal's tables: %w", err)
	}
	tuning := newTuning()
	ports.release()
	server, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(store, ports)),
		temporal.ForServices(temporal.DefaultServices),
		// Static membership keeps no list of peers, so none is stale after a crash.
		temporal.WithStaticHosts(ports.hosts()),
		temporal.WithLogger(logger),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithChainedFrontendGrpcInterceptors(exposeNewSearchAttributes(tuning)),
	)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Temporal: %w", err), store.close())
	}
	t := &Temporal{
		Addr: ports[primitives.FrontendService].Addr().String(),
		stop: sync.OnceValue(func() error {
			logger.quiet.Store(true)
			return errors.Join(server.Stop(), store.close())
		}),
	}
	if err = server.Start(); err == nil {
		err = awaitServing(ctx, t.Addr)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Temporal: %w", err), t.Stop())
	}
	return t, nil
}

// Stop shuts the server down. Stop workers first, or it waits out their polls. It may be called again.
func (t *Temporal) Stop() error { return t.stop() }

func serverConfig(store *store, ports servicePorts) *config.Config {
	frontend := ports[primitives.FrontendService].Addr().String()
	cfg := &config.Config{
		Persistence: config.Persistence{
			DefaultStore:     executions.schema,
			VisibilityStore:  visibility.schema,
			NumHistoryShards: historyShards,
			DataStores: map[string]config.DataStore{
				executions.schema: {SQL: store.sqlConfig(executions)},
				visibility.schema: {SQL: store.sqlConfig(visibility)},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: frontend},
		Services:            map[string]config.Service{},
	}
	for service, listener := range ports {
		addr := listener.Addr().(*net.TCPAddr)
		cfg.Services[string(service)] = config.Service{RPC: config.RPC{BindOnIP: addr.IP.String(), GRPCPort: addr.Port}}
	}
	return cfg
}

func awaitServing(ctx context.Context, addr string) error {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	health := grpc_health_v1.NewHealthClient(conn)
	request := &grpc_health_v1.HealthCheckRequest{Service: "temporal.api.workflowservice.v1.WorkflowService"}
	return poll(ctx, func(ctx context.Context) error {
		answer, err := health.Check(ctx, request, grpc.WaitForReady(true))
		if err == nil && answer.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
			return fmt.Errorf("its health is %s", answer.GetStatus())
		}
		return err
	})
}

// servicePorts holds a port for each of Temporal's services until the server binds them itself.
type servicePorts map[primitives.ServiceName]net.Listener

func reserveServicePorts(frontend string) (servicePorts, error) {
	ports := servicePorts{}
	for _, name := range temporal.DefaultServices {
		service, addr := primitives.ServiceName(name), "127.0.0.1:0"
		if service == primitives.FrontendService {
			addr = frontend
		}
		listener, err := web.ReserveLoopback("Temporal", addr)
		if err != nil {
			ports.release()
			return nil, err
		}
		ports[service] = listener
	}
	return ports, nil
}

func (p servicePorts) release() {
	for _, listener := range p {
		_ = listener.Close()
	}
}

func (p servicePorts) hosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, listener := range p {
		hosts[service] = static.SingleLocalHost(listener.Addr().String())
	}
	return hosts
}
