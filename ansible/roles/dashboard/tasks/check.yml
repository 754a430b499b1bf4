---
- name: Check the dashboard's settings
  ansible.builtin.assert:
    that:
      - dashboard_token | string is match('[A-Za-z0-9._~+/=-]{16,}$')
      - dashboard_backups_kept | int > 0
      - dashboard_backup_folder is match('(/[A-Za-z0-9._-]+){2,}$')
      - ([dashboard_bind] + dashboard_allowed_hosts) | reject('match', '[A-Za-z0-9.-]+$') | list == []
    fail_msg: >-
      dashboard_token needs 16 or more letters, digits or ._~+/=- (keep it in the vault);
      dashboard_backups_kept must be 1 or more; dashboard_backup_folder must be a folder of its own,
      with no spaces; dashboard_bind and dashboard_allowed_hosts take bare addresses and names.
    quiet: true

# Both go between single quotes, within which systemd takes every other character as it is.
- name: Check where messages go
  ansible.builtin.assert:
    that:
      - dashboard_notify_line is not search("['\n\r]")
      - dashboard_notify_line.split() | reject('search', '^[A-Za-z0-9]+://') | list == []
      - dashboard_url is match("(https?://[^ '@?#]+)?$")
    fail_msg: >-
      dashboard_notify takes a list of Apprise's URLs, with a space written as %20 and a quote as %27;
      dashboard_url takes an address such as https://results.example.org, with no user or query.
    quiet: true
