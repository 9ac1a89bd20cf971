# Illocute on one host: run `make up`, and see docs/deploy.md.
name: illocute

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # which rotates, unlike the default

x-illocute: &illocute
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 30s  # to finish the batch in hand and commit
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  ILLOCUTE_KAFKA: kafka:19092
  ILLOCUTE_KAFKA_PARTITIONS: ${PARTITIONS:-12}
  ILLOCUTE_REDIS: redis://redis:6379
  ILLOCUTE_REDIS_PASSWORD: ${REDIS_PASSWORD:?run make secrets}

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 90s

services:
  worker:
    <<: *illocute
    command: [worker]
    environment:
      <<: *servers
      ILLOCUTE_HASH_KEY: ${ILLOCUTE_HASH_KEY:?run make secrets}
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz')"]

  # It has no port to check. It exits when it cannot go on, and the rule IllocuteTopicsStale watches its effect.
  learner:
    <<: *illocute
    command: [learn-topics]
    environment: *servers

  gateway:
    <<: *illocute
    command: [serve]
    environment:
      <<: *servers
      ILLOCUTE_HOST: 0.0.0.0
      ILLOCUTE_TOKEN: ${ILLOCUTE_TOKEN:?run make secrets}
      ILLOCUTE_SLACK_SIGNING_SECRET: ${ILLOCUTE_SLACK_SIGNING_SECRET:-}
      ILLOCUTE_CHATWOOT_SECRET: ${ILLOCUTE_CHATWOOT_SECRET:-}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz')"]

  kafka:
    <<: *service
    image: apache/kafka:4.2.0
    environment:
      CLUSTER_ID: aWxsb2N1dGUtY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Clients go on to the address that a listener advertises, so containers and the host need one each.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by accident would keep raw text for longer than the one that Illocute makes.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # Only a closed segment is deleted, and by default a quiet one stays open for a week.
      KAFKA_LOG_ROLL_HOURS: 6
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 60s
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s  # each check starts a JVM
      timeout: 20s

  redis:
    <<: *service
    image: redis:8.10.2
    command:
      - redis-server
      - /usr/local/etc/redis/redis.conf
      - --requirepass
      - ${REDIS_PASSWORD:?run make secrets}
      # At this limit Redis refuses writes and workers wait, which is better than the kernel's ending it.
      - --maxmemory
      - ${REDIS_MEMORY:-2gb}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make secrets}
    volumes:
      - ./redis.conf:/usr/local/etc/redis/redis.conf:ro
      - redis:/data
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.5
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    secrets: [gateway-token]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.4.14
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make secrets}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/conversations.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  gateway-token:
    environment: ILLOCUTE_TOKEN

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
