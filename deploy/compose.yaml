# A fleet's shared parts on one machine. docs/fleet.md starts with this file.
# The secrets come from the environment, or from a file named .env in this folder.
name: oncebitten

x-oncebitten: &oncebitten
  image: oncebitten:local
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-stores: &stores
  ONCEBITTEN_DATABASE_URL: postgresql://oncebitten:${POSTGRES_PASSWORD:?see docs/fleet.md}@postgres:5432/oncebitten
  ONCEBITTEN_REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/fleet.md}@redis:6379/0

x-logging: &logging
  driver: local  # which rotates, unlike the default

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    logging: *logging
    shm_size: 1g  # for parallel queries; the default is 64 MB
    environment:
      POSTGRES_USER: oncebitten
      POSTGRES_DB: oncebitten
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/fleet.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, oncebitten]
      interval: 5s
      retries: 24

  redis:
    image: redis:7.4-bookworm
    restart: unless-stopped
    logging: *logging
    # The streams hold work that is not done yet: each write reaches the disk, and none is evicted.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?see docs/fleet.md}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/fleet.md}
    ports: ["${REDIS_ADDRESS:-127.0.0.1}:6381:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 24

  server:
    <<: *oncebitten
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    logging: *logging
    command: [oncebitten, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *stores
      ONCEBITTEN_TOKEN: ${ONCEBITTEN_TOKEN:?see docs/fleet.md}
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - server:/var/lib/oncebitten
      - ./config.toml:/var/lib/oncebitten/config.toml:ro
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.urlopen("http://127.0.0.1:8000/healthz", timeout=4)
      interval: 10s
      timeout: 5s
      start_period: 5m

  check:
    <<: *oncebitten
    logging: *logging
    command: [sh, -c, "while true; do oncebitten fleet check --project fleet; sleep 60; done"]
    environment:
      <<: *stores
      ONCEBITTEN_WEBHOOK_URL: ${ONCEBITTEN_WEBHOOK_URL:-}
    volumes:
      - check:/var/lib/oncebitten
      - ./config.toml:/var/lib/oncebitten/config.toml:ro
    depends_on:
      server: {condition: service_healthy}

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics_token]
    volumes:
      - prometheus:/prometheus
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro

secrets:
  metrics_token:
    environment: METRICS_TOKEN

volumes:
  postgres:
  redis:
  server:
  check:
  prometheus:
