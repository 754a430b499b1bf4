# The dashboard, on a volume that outlives its container. `make images` first: see docs/lab/docker.md.
name: sgxbench

services:
  dashboard:
    image: ${DASHBOARD_IMAGE:-sgxbench-dashboard:0.1.0}
    # A bare name would otherwise be looked for on Docker Hub.
    pull_policy: never
    command:
      - serve
      - --bind=0.0.0.0
      - --allow-host=${DASHBOARD_NAME:-localhost}
    environment:
      SGXBENCH_TOKEN: ${SGXBENCH_TOKEN:-}
      SGXBENCH_NOTIFY: ${SGXBENCH_NOTIFY:-}
      SGXBENCH_URL: ${SGXBENCH_URL:-http://${DASHBOARD_NAME:-localhost}:${DASHBOARD_PORT:-8050}}
    ports:
      - ${DASHBOARD_ADDRESS:-127.0.0.1}:${DASHBOARD_PORT:-8050}:8050
    volumes:
      - results:/results
      # Uploads wait here, and may be too large for memory.
      - /tmp
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  results:
