# Set POSTGRES_PASSWORD and RAREWEAK_API_KEYS, then: docker compose up --scale worker=4
name: rareweak

x-rareweak: &rareweak
  build: .
  read_only: true
  tmpfs: [/tmp]
  volumes: [data:/data]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}

x-database: &database
  RAREWEAK_DATABASE_URL: postgresql://rareweak@postgres/rareweak
  # Kept out of the URL, so that it may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}

services:
  api:
    <<: *rareweak
    command: [serve]
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *database
      RAREWEAK_API_KEYS: ${RAREWEAK_API_KEYS:?choose one or more keys for the API}
      RAREWEAK_WORKER: "false"

  worker:
    <<: *rareweak
    command: [worker]
    environment: *database
    healthcheck: {disable: true}

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: [database:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: rareweak
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rareweak]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
