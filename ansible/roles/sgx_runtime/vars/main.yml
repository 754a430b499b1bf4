---
sgx_runtime_keyring: /etc/apt/keyrings/intel-sgx-keyring.asc
sgx_runtime_unpacked: /opt/intel/sgx-repository-{{ sgx_runtime_archive_sha256[:12] | lower }}
sgx_runtime_source: >-
  {{ sgx_runtime_repository if ansible_facts.distribution == 'Ubuntu'
     else 'file://' ~ sgx_runtime_unpacked ~ '/sgx_debian_local_repo' }}
sgx_runtime_provider: >-
  {{ {'pccs_url': sgx_runtime_pccs_url, 'use_secure_cert': sgx_runtime_pccs_verify | bool}
     if sgx_runtime_pccs_url | length > 0 else {'local_cache_only': true} }}
