# TURNTRACK_TOKEN=secret docker compose -f deploy/compose.yaml up --build
# Then open http://127.0.0.1:8600/?token=secret
name: turntrack

x-turntrack: &turntrack
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped # a worker exits on a fault, and counts on being started again
  read_only: true
  tmpfs: [/tmp]
  init: true
  stop_grace_period: 30s
  depends_on: [kafka]
  environment:
    TURNTRACK_BROKER: kafka:9092

services:
  kafka:
    image: apache/kafka:4.4.0
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"

  worker:
    <<: *turntrack
    command: [worker, --port, "8700", --rules, /etc/turntrack/rules.toml]
    volumes: ["../onnx_models/turntrack_models/samples/rules.toml:/etc/turntrack/rules.toml:ro"]
    deploy: { replicas: 2 }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/readyz')"]
      interval: 10s
      start_period: 60s

  monitor:
    <<: *turntrack
    command: [monitor, --host, 0.0.0.0, --port, "8600"]
    ports: ["127.0.0.1:8600:8600"]
    environment:
      TURNTRACK_BROKER: kafka:9092
      TURNTRACK_TOKEN: ${TURNTRACK_TOKEN:?choose a token for the monitor}

  # The sample calls again and again, under new ids, since an ended id stays closed for ten minutes.
  traffic:
    <<: *turntrack
    entrypoint: [sh, -c]
    command:
      - >-
        cd /tmp && turntrack samples && while true; do
        sed "s/\"session_id\": \"/&$$(date +%H%M%S)-/" calls.jsonl | turntrack replay - --speed 1; sleep 5; done

volumes:
  kafka:
