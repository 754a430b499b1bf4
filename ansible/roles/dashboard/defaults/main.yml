---
# Serves /var/lib/sgxbench-dashboard/results.db as the service sgxbench-dashboard.

# The secret that uploads and triage need: 16 or more letters, digits or ._~+/=-
# Keep it in the vault. `openssl rand -hex 32` makes one.
dashboard_token: ""

# Whoever can reach this IPv4 address can read the results, and the service speaks plain HTTP.
# For lab hosts to push, put a TLS proxy in front, or give an address on a network that you trust.
dashboard_bind: 127.0.0.1
dashboard_port: 8050

# Names to answer to, such as the proxy's.
dashboard_allowed_hosts: []

# Where messages go, as a list of Apprise's URLs: see docs/lab/messages.md. Keep it in the vault.
dashboard_notify: []

# The address that their links lead to. If it is empty, they lead to the service's own.
dashboard_url: "{{ lab_dashboard_url | default('') }}"

# The store is copied while it serves. Each copy is checked before an older one is removed.
# To restore: stop the service, delete results.db-wal and results.db-shm, copy a backup over
# results.db, and start the service. Copy this folder to another machine too.
dashboard_backup_folder: /var/backups/sgxbench
dashboard_backups_kept: 14

# When to back up, as a systemd calendar event.
dashboard_backup_time: "*-*-* 12:00"
