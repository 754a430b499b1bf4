---
dependencies:
  - role: sgxbench
