# The service with PostgreSQL and two more workers, on one machine. Put INTENTLY_URL,
# POSTGRES_PASSWORD (letters and digits) and any other settings in .env beside this file.
x-intently: &intently
  build: .
  env_file: .env
  environment:
    INTENTLY_DATABASE_URL: postgresql://intently:${POSTGRES_PASSWORD:?set it in .env}@database/intently
  volumes:
    - data:/data
  # bubblewrap makes namespaces and mounts /proc, which Docker's defaults forbid.
  # It needs no capability for that. On Ubuntu 24.04 and later, load
  # ghapp/sandbox/intently.apparmor as it says, and put APPARMOR_PROFILE=intently in .env.
  security_opt:
    - seccomp=unconfined
    - apparmor=${APPARMOR_PROFILE:-unconfined}
    - systempaths=unconfined
    - no-new-privileges
  cap_drop: [ALL]
  stop_grace_period: 30s
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy

services:
  web:
    <<: *intently
    ports:
      - 127.0.0.1:8000:8000 # put a proxy that ends TLS in front

  worker: # until the App is set up, it exits and is restarted
    <<: *intently
    command: [worker]
    healthcheck:
      disable: true # it has no port; intently_workers in /metrics counts the live ones
    deploy:
      replicas: 2

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: intently
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, intently]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
  database:
