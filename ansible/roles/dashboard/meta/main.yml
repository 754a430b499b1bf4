---
dependencies:
  - role: sgxbench
    sgxbench_sets_up_measuring: false
