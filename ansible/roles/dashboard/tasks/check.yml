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
