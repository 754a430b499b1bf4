---
sgxbench_kind: >-
  {{ 'dashboard' if not sgxbench_measures | bool
     else 'enclaves' if sgxbench_sdk.stat.exists or sgxbench_sdk_sha256 | length > 0
     else 'native' }}
