---
# Intel's SGX runtime, quoting library and quote provider.
sgx_runtime_packages: [libsgx-urts, libsgx-quote-ex, libsgx-dcap-ql, libsgx-dcap-default-qpl]

# Ubuntu: Intel's repository and its key. The key is fetched once, and checked if you give its SHA-256.
sgx_runtime_repository: https://download.01.org/intel-sgx/sgx_repo/ubuntu
sgx_runtime_key_url: "{{ sgx_runtime_repository }}/intel-sgx-deb.key"
sgx_runtime_key_sha256: ""

# Debian: Intel gives an archive of a repository instead. Its SHA-256 is required, and is in the
# SHA256SUM file under https://download.01.org/intel-sgx/sgx-dcap/1.23/linux/
sgx_runtime_archive_url: https://download.01.org/intel-sgx/sgx-dcap/1.23/linux/distro/Debian12/sgx_debian_local_repo.tgz
sgx_runtime_archive_sha256: ""

# Your certificate cache (PCCS), such as https://pccs.example.org:8081/sgx/certification/v4/
# It learns the machine's identity. While this is empty no server is asked, so there are no quotes
# unless you fill the quote provider's cache yourself.
sgx_runtime_pccs_url: ""

# false accepts any certificate from the PCCS, such as a self-signed one.
sgx_runtime_pccs_verify: true

# Existing users to add to the groups sgx (enclaves) and sgx_prv (quotes). The runner has its own list.
sgx_runtime_users: []
