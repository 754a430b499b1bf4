---
dashboard_user: sgxbench-dashboard
dashboard_home: /var/lib/sgxbench-dashboard
