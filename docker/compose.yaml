# The dashboard, on a volume that outlives its container. `make images` first: see docs/lab/docker.md.
#
#   SGXBENCH_TOKEN     The secret for uploads and triage. Without it, writes are off.
#   SGXBENCH_NOTIFY    Where messages go, and SGXBENCH_URL where their links lead: docs/lab/messages.md.
#   DASHBOARD_ADDRESS  With DASHBOARD_PORT, where the host listens. Whoever can reach it can read the
#                      results, and Docker's published ports pass firewalls such as ufw.
#   DASHBOARD_NAME     A name to answer to, such as a reverse proxy's. Addresses always work.
#   DASHBOARD_IMAGE    Another image, which must be on the host already.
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
