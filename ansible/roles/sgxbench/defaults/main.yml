---
# Installs the checkout's last commit as /usr/local/bin/sgxbench. Uncommitted changes stay behind.
# Each commit gets its own folder under /opt/sgxbench, so an upgrade disturbs no run that is under
# way. The newest three are kept.

# The git checkout on the controller.
sgxbench_checkout: "{{ role_path }}/../../.."

# Whether to compile the benchmarks. A host that only serves the dashboard needs no compiler.
sgxbench_measures: "{{ 'sgx_hosts' in group_names }}"

# The SHA-256 of Intel's SDK installer, as for `make sdk` (docs/lab/hosts.md). With it, the SDK is
# installed in /opt/intel/sgxsdk. With no SDK there, the host gets no enclaves.
sgxbench_sdk_sha256: ""

# Another installer, a mirror, or a copy on the host as file:///PATH.
sgxbench_sdk_url: ""

# Variables for pip on the host, such as PIP_INDEX_URL or https_proxy.
sgxbench_pip_environment: {}

# true refuses a host that has no SDK and is given none. site.yml sets it from lab_sgx.
sgxbench_needs_enclaves: false
