---
# Debian's archives are of the DCAP release that goes with the SDK of `make sdk`.
sgx_runtime_systems:
  bookworm: { curl: libcurl4, dcap: "1.23" }
  trixie: { curl: libcurl4t64, dcap: "1.27" }
  jammy: { curl: libcurl4 }
  noble: { curl: libcurl4t64 }
  resolute: { curl: libcurl4t64 }
sgx_runtime_system: "{{ sgx_runtime_systems[ansible_facts.distribution_release] | default({}) }}"
sgx_runtime_keyring: /etc/apt/keyrings/intel-sgx-keyring.asc
sgx_runtime_unpacked: /opt/intel/sgx-repository-{{ sgx_runtime_archive_sha256[:12] | lower }}
sgx_runtime_source: >-
  {{ sgx_runtime_repository if ansible_facts.distribution == 'Ubuntu'
     else 'file://' ~ sgx_runtime_unpacked ~ '/sgx_debian_local_repo' }}
sgx_runtime_provider: >-
  {{ {'pccs_url': sgx_runtime_pccs_url, 'use_secure_cert': sgx_runtime_pccs_verify | bool}
     if sgx_runtime_pccs_url | length > 0 else {'local_cache_only': true} }}
