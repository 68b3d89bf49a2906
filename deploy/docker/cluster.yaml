# A server, two workers and PostgreSQL: docker compose -f cluster.yaml up
# .env must also give AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the bucket.
name: bridle-cluster
x-node: &node
  extends: { file: compose.yaml, service: server }
  environment:
    BRIDLE_DATABASE: postgres://bridle:${POSTGRES_PASSWORD:?put letters and digits in .env}@database/bridle
    BRIDLE_BUCKET: ${BRIDLE_BUCKET:?put s3://NAME or https://HOST/NAME in .env}
    BRIDLE_KEY: ${BRIDLE_KEY:?put a key from age-keygen in .env}
  volumes: !reset []
  depends_on: { database: { condition: service_healthy } }
services:
  server:
    <<: *node
  worker:
    <<: *node
    command: [worker]
    ports: !reset []
    scale: 2
  database:
    image: postgres:17
    environment: { POSTGRES_USER: bridle, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}" }
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, bridle], interval: 2s }
    restart: unless-stopped
volumes:
  database:
