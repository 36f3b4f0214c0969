# A fleet's shared parts on one machine: PostgreSQL, Redis, the server, and `fleet check` each
# minute. The image has never been built, so this file is validated but has never run.
# docs/guides/run-a-fleet.md adds the hosts. With Docker Compose 2.20 or later, in this folder:
#
#   (umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD ONCEBITTEN_TOKEN; do
#     echo "$name=$(openssl rand -hex 32)"
#   done > .env)
#   docker compose up --detach --build --wait
#   docker compose exec server oncebitten token create --note HOST
#   docker compose logs check
#
# In .env:
#   POSTGRES_PASSWORD, REDIS_PASSWORD  Letters and digits only, since they go into URLs.
#                                      PostgreSQL takes its own on the first start alone.
#   ONCEBITTEN_TOKEN                   The first admin token.
#   ONCEBITTEN_WEBHOOK_URL             Optional: where findings go.
#   REDIS_ADDRESS                      Optional: a private address, for executors on other
#                                      machines. Redis is on its port 6381, without TLS.
#
# The limits are in config.toml. After a change:
#   docker compose restart server check
#
# Prometheus, with its alerts at http://127.0.0.1:9090/alerts:
#   token=$(docker compose exec -T server oncebitten token create --role read)
#   echo "METRICS_TOKEN=$token" >> .env
#   docker compose --profile monitoring up --detach
#
# Back up, and keep .env and config.toml too:
#   docker compose exec -T postgres pg_dump -U oncebitten --format custom oncebitten > oncebitten.dump
#
# Restore, which drops all that came after the dump. A new major version of PostgreSQL needs this
# too, on a new volume:
#   docker compose stop server check
#   docker compose exec -T postgres dropdb -U oncebitten --force oncebitten
#   docker compose exec -T postgres createdb -U oncebitten oncebitten
#   docker compose exec -T postgres pg_restore -U oncebitten --dbname oncebitten --single-transaction < oncebitten.dump
#   docker compose start server check
#
# Upgrade, after a backup and a `git pull`:
#   docker compose build
#   docker compose stop server check
#   docker compose up --detach --wait
#
# Add one person's store, from `export --all --output store.jsonl`. It is safe to repeat:
#   docker compose exec -T server oncebitten import - < store.jsonl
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
  ONCEBITTEN_DATABASE_URL: postgresql://oncebitten:${POSTGRES_PASSWORD:?see the top of compose.yaml}@postgres:5432/oncebitten
  ONCEBITTEN_REDIS_URL: redis://:${REDIS_PASSWORD:?see the top of compose.yaml}@redis:6379/0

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
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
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
      - ${REDIS_PASSWORD:?see the top of compose.yaml}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see the top of compose.yaml}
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
      ONCEBITTEN_TOKEN: ${ONCEBITTEN_TOKEN:?see the top of compose.yaml}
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
