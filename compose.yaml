# One node on PostgreSQL. Set SPECLOOM_TOKEN and POSTGRES_PASSWORD (letters and digits) first.
services:
  server:
    build: .
    # Plain HTTP, so only on the host's loopback. Put a proxy that ends TLS in front for others.
    ports: ["127.0.0.1:8080:8080"]
    environment:
      SPECLOOM_TOKEN: ${SPECLOOM_TOKEN:?}
    configs:
      - {source: server, target: /etc/specloom/server.toml}
    volumes: ["files:/var/lib/specloom"]
    depends_on:
      database: {condition: service_healthy}
    # Agents and builds run under bubblewrap, which needs these. See docs/operations.md.
    # security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    stop_grace_period: 35s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: specloom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "specloom"]
      interval: 2s
      retries: 30
    restart: unless-stopped

configs:
  server:
    content: |
      listen = "0.0.0.0:8080"
      behind_tls_proxy = true
      data_dir = "/var/lib/specloom/data"
      database_url = "postgres://specloom:${POSTGRES_PASSWORD:?}@database/specloom"

      [[tokens]]
      principal = "admin"
      token_env = "SPECLOOM_TOKEN"

      [[harnesses]]
      id = "echo"
      kind = "scripted"
      reply = "ok"

volumes:
  database:
  files:
