# Copy env.example to .env and fill it in, then: docker compose up -d
name: bylaw

x-settings: &settings
  DATABASE_URL: postgres://bylaw_service:${SERVICE_PASSWORD:?set it in .env}@postgres/bylaw
  TEMPORAL_ADDRESS: temporal:7233
  MCP_PUBLIC_URL: https://${MCP_HOST:?set it in .env}
  BRIDGE_PUBLIC_URL: https://${BOARD_HOST:?set it in .env}
  METRICS_ADDR: :9090 # the proxy does not pass it on, and no port is published

x-bylaw: &bylaw
  image: bylaw
  pull_policy: never
  environment: *settings
  # Witnesses, the forum, webhooks and the like: see docs/settings.md.
  env_file: &env_file [{path: bylaw.env, required: false}]
  volumes: ["data:/data:ro"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    init: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: bylaw_owner
      POSTGRES_DB: bylaw
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?set it in .env}
      SERVICE_PASSWORD: ${SERVICE_PASSWORD:?set it in .env}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?set it in .env}
    command: [postgres, -c, max_connections=200]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bylaw_owner, --dbname=bylaw]
      interval: 2s
      retries: 60
    restart: unless-stopped

  # Creates Temporal's tables, or brings them up to date. Keep it at the server's version, and raise both by one minor version at a time.
  temporal-schema:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?set it in .env}
    volumes: ["./temporal-schema.sh:/temporal-schema.sh:ro"]
    command: [sh, /temporal-schema.sh]
    depends_on:
      postgres: {condition: service_healthy}

  # bylaw's workers create the namespace and its search attributes.
  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?set it in .env}
      BIND_ON_IP: 0.0.0.0
    volumes: ["./temporal.yaml:/etc/temporal/config/dynamicconfig/docker.yaml:ro"]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    restart: unless-stopped

  temporal-ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    ports: ["127.0.0.1:8233:8080"]
    depends_on: [temporal]
    restart: unless-stopped

  # Migrates, and the first time makes the keys and founds the company. Its log has the code that claims the board.
  init:
    image: bylaw
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [init]
    environment:
      <<: *settings
      DATABASE_URL: postgres://bylaw_owner:${OWNER_PASSWORD:?set it in .env}@postgres/bylaw
      DATABASE_SERVICE_ROLE: bylaw_service
    env_file: *env_file
    volumes: ["data:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  serve:
    <<: *bylaw
    command: [serve]
    deploy: {replicas: 2}

  worker:
    <<: *bylaw
    command: [worker]
    deploy: {replicas: 2}

  proxy:
    image: caddy:2
    environment:
      MCP_HOST: ${MCP_HOST:?set it in .env}
      BOARD_HOST: ${BOARD_HOST:?set it in .env}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [serve]
    restart: unless-stopped

volumes:
  data:
  postgres:
  certificates:
