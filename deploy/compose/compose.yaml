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
  # Witnesses, the forum, webhooks and the like: see docs/operations.md.
  env_file: [{path: bylaw.env, required: false}]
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

  temporal:
    image: temporalio/auto-setup:1.28
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?set it in .env}
      SKIP_DB_CREATE: "true"
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  temporal-ui:
    image: temporalio/ui:2.39.0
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
