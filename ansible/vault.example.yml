---
# The secrets that inventory.example.yml names. Put yours in ansible/group_vars/all/vault.yml with
# `build/ops/bin/ansible-vault create`, which keeps them encrypted.
vault_bmc_password: ""
# From the repository's Settings > Actions > Runners > New self-hosted runner. It lasts an hour.
vault_runner_token: ""
# `openssl rand -hex 32` makes one.
vault_dashboard_token: ""
