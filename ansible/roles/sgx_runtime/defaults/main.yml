---
# Intel's SGX runtime, quoting library and quote provider. To make quotes on a host that is set up by
# hand, install these and libcurl, and put the user in the group sgx_prv, or run aesmd and set
# SGX_AESM_ADDR=1. A run contacts only what /etc/sgx_default_qcnl.conf names.
sgx_runtime_packages: [libsgx-urts, libsgx-quote-ex, libsgx-dcap-ql, libsgx-dcap-default-qpl]

# Ubuntu: Intel's repository and its key. The key is fetched once, and checked if you give its SHA-256.
sgx_runtime_repository: https://download.01.org/intel-sgx/sgx_repo/ubuntu
sgx_runtime_key_url: "{{ sgx_runtime_repository }}/intel-sgx-deb.key"
sgx_runtime_key_sha256: ""

# Debian: Intel gives an archive of a repository instead. Its SHA-256 is required, and is in the
# SHA256SUM file of the DCAP release: 1.23 for Debian 12, and 1.27 for Debian 13.
sgx_runtime_dcap_url: https://download.01.org/intel-sgx/sgx-dcap/{{ sgx_runtime_system.dcap | default('') }}/linux
sgx_runtime_archive_url: >-
  {{ sgx_runtime_dcap_url }}/distro/Debian{{ ansible_facts.distribution_major_version }}/sgx_debian_local_repo.tgz
sgx_runtime_archive_sha256: ""

# Your certificate cache (PCCS), such as https://pccs.example.org:8081/sgx/certification/v4/
# It learns the machine's identity. While this is empty no server is asked, so there are no quotes
# unless you fill the quote provider's cache yourself.
sgx_runtime_pccs_url: ""

# false accepts any certificate from the PCCS, such as a self-signed one.
sgx_runtime_pccs_verify: true

# The tools that register the platform, which quotes need. PCKIDRetrievalTool does nothing until you
# run it. The agent in sgx-ra-service sends the platform's manifest to Intel, as it is installed and
# at each boot that has a new one, so it comes only with a PCCS. It needs the BIOS's automatic
# registration, and logs to /var/log/mpa_registration.log.
# A host without the internet registers through the PCCS instead: leave the agent out, and run
# PCKIDRetrievalTool as Intel's guide says. Keep its file, since the BIOS gives a manifest only once.
sgx_runtime_registration_packages: >-
  {{ ['sgx-pck-id-retrieval-tool'] + (['sgx-ra-service'] if sgx_runtime_pccs_url | length > 0 else []) }}

# Existing users to add to the groups sgx (enclaves) and sgx_prv (quotes). The runner has its own list.
sgx_runtime_users: []
