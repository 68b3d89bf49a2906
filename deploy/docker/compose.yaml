# One server, on SQLite. Its settings, such as OPENAI_API_KEY and BRIDLE_SITE, go in .env beside this file.
name: bridle
services:
  server:
    image: bridle
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile }
    env_file: [{ path: .env, required: false }]
    ports: ["127.0.0.1:7700:7700"]
    volumes: ["home:/var/lib/bridle"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - seccomp=./seccomp.json
      - apparmor=bridle-container # which must be loaded on the host
      - systempaths=unconfined # the kernel mounts no new /proc while parts of the old one are covered
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/7700 && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && head -1 <&3 | grep -q ' 200 '"]
      interval: 10s
    stop_grace_period: 35s
    restart: unless-stopped
volumes:
  home:
