# PostgreSQL, the API and any number of workers. See docs/deployment.md.
name: forecastd

x-forecastd: &forecastd
  build: .
  env_file: .env  # Any further settings, such as sources and destinations.
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    postgres:
      condition: service_healthy

x-settings: &settings
  FORECASTD_DATABASE_URL: postgresql://forecastd@postgres/forecastd
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?put a password of your own in .env}
  FORECASTD_WEBHOOK_ALLOW: ${FORECASTD_WEBHOOK_ALLOW:-}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: ["-c", "max_connections=300"]
    environment:
      POSTGRES_USER: forecastd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of your own in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets the database up listens only on a socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=forecastd"]
      interval: 2s
      retries: 60

  api:
    <<: *forecastd
    environment:
      <<: *settings
      FORECASTD_API_KEYS: ${FORECASTD_API_KEYS:?put a key of your own in .env}
      FORECASTD_READ_KEYS: ${FORECASTD_READ_KEYS:-}
      FORECASTD_THREADS: 0
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *forecastd
    command: ["worker"]
    environment:
      <<: *settings
      FORECASTD_THREADS: ${WORKER_THREADS:-}
    healthcheck:
      disable: true  # The image's check asks the API, which a worker does not serve.

volumes:
  postgres:
