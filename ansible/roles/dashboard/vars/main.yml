---
dashboard_user: sgxbench-dashboard
dashboard_home: /var/lib/sgxbench-dashboard
dashboard_notify_line: "{{ [dashboard_notify] | flatten | join(' ') | trim }}"
