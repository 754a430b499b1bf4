---
# The GitHub Actions runner, as the service sgxbench-runner. It registers once, and then updates
# itself, as GitHub requires. After that, change its labels in the repository's settings.
# GitHub removes a runner that has been offline for 14 days. To register it again, or with another
# repository, delete /var/lib/sgxbench-runner/runner, and provision with a fresh token.

# The repository, such as https://github.com/OWNER/NAME. Empty installs no runner.
# Make it a private one: a fork's pull request can bring its own workflow.
runner_url: ""

# The version and the SHA-256 of the linux-x64 archive, and a registration token. The repository's
# page Settings > Actions > Runners > New self-hosted runner shows all three. Keep the token in the
# vault. It lasts an hour, and is needed only until the runner is registered.
runner_version: ""
runner_sha256: ""
runner_token: ""

runner_archive_url: >-
  https://github.com/actions/runner/releases/download/v{{ runner_version }}/actions-runner-linux-x64-{{ runner_version }}.tar.gz

runner_name: "{{ inventory_hostname }}"
runner_labels: [sgx, "{{ inventory_hostname }}"]

runner_user: sgxbench-runner
runner_home: /var/lib/sgxbench-runner

# sgx opens enclaves, and sgx_prv makes quotes. The user's only other group is sgxbench-container,
# which may start the one container that measures. It gets no sudo.
# Adding docker would make every job root on this host. The nightly does not need it.
runner_groups: [sgx, sgx_prv]
