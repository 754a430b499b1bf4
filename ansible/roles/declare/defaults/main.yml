---
# Facts to merge into the declared state, named and spelled as in docs/lab/hosts.md. An empty value
# takes its fact out. `sgxbench nightly` refuses a host that differs from the file.
declare_facts: {}
declare_file: /etc/sgxbench/declared.json
