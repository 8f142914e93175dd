# A whole service on one machine: PostgreSQL, a server, an agent for the CPU, Prometheus and Grafana.
#   ../make-secrets.sh secrets server localhost
#   docker compose --env-file secrets/passwords.env up --build --detach
name: tunefleet

x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: tunefleet
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?pass --env-file secrets/passwords.env}
      VIEWS_PASSWORD: ${VIEWS_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
      - ./grafana-role.sql:/docker-entrypoint-initdb.d/grafana-role.sql:ro
    networks: [data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tunefleet]
      interval: 2s
      retries: 30

  server:
    <<: *confined
    image: tunefleet-server:0.1.0
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: server}
    user: ${SECRETS_OWNER:?} # Mounted files keep their owner and mode.
    environment:
      TUNEFLEET_LISTEN: 0.0.0.0:7470
      TUNEFLEET_METRICS_LISTEN: 0.0.0.0:7471
      TUNEFLEET_DATABASE_URL: postgresql://tunefleet@postgres/tunefleet
      PGPASSWORD: ${DATABASE_PASSWORD:?}
      TUNEFLEET_SERVER_TLS_CERT: /etc/tunefleet/server/server.crt
      TUNEFLEET_SERVER_TLS_KEY: /etc/tunefleet/server/server.key
      TUNEFLEET_ADMIN_TOKEN_FILE: /etc/tunefleet/server/admin.token
      TUNEFLEET_AGENT_TOKEN_FILE: /etc/tunefleet/server/agent.token
    volumes: ["./secrets/server:/etc/tunefleet/server:ro"]
    networks: [data, agents, default]
    # PUBLISH_ON=0.0.0.0 lets other machines in.
    ports: ["${PUBLISH_ON:-127.0.0.1}:7470:7470"]
    stop_grace_period: 20s
    depends_on:
      postgres: {condition: service_healthy}

  agent:
    <<: *confined
    image: tunefleet-agent:0.1.0
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: agent}
    cap_add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETUID] # To run jobs as another user.
    environment:
      TUNEFLEET_SERVER: server:7470
      TUNEFLEET_TLS_CA: /etc/tunefleet/agent/ca.crt
      TUNEFLEET_TOKEN_FILE: /etc/tunefleet/agent/agent.token
      TUNEFLEET_ALLOW: cpu,command
      TUNEFLEET_AGENT_METRICS_LISTEN: 0.0.0.0:7472
      TUNEFLEET_LOCK_DIR: /run/lock
    volumes:
      - ./secrets/agent:/etc/tunefleet/agent:ro
      - cache:/var/cache/tunefleet
      - locks:/run/lock
    tmpfs: [/tmp]
    networks: [agents]
    stop_grace_period: 30s
    depends_on: [server]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["../prometheus:/etc/prometheus:ro", "metrics:/prometheus"]
    networks: [agents, default]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      TUNEFLEET_PROMETHEUS_URL: http://prometheus:9090
      TUNEFLEET_VIEWS_ADDRESS: postgres:5432
      TUNEFLEET_VIEWS_DATABASE: tunefleet
      TUNEFLEET_VIEWS_USER: grafana
      TUNEFLEET_VIEWS_PASSWORD: ${VIEWS_PASSWORD:?}
      TUNEFLEET_VIEWS_SSLMODE: disable
    volumes:
      - grafana:/var/lib/grafana
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards/tunefleet:ro
    networks: [data, default]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [postgres, prometheus]

# Jobs reach neither the database nor the world outside.
networks:
  agents: {internal: true}
  data: {internal: true}

volumes:
  cache:
  database:
  grafana:
  locks:
  metrics:
