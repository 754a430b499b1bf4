---
# What the benchmarks calls/memcached, calls/nginx and calls/apache run, for a host that measures
# outside a container. The images hold the same.
servers_packages: [apache2-bin, apache2-utils, libmemcached-tools, memcached, nginx]

# Stopped and disabled, since each benchmark starts a server of its own. Take nginx out if this
# host also uses it as a proxy.
servers_services: [memcached, nginx]

# Whether to install Gramine too. site.yml sets it from lab_sgx.
servers_with_gramine: true

# Gramine's repository and its key. The key is fetched once, and checked if you give its SHA-256.
servers_gramine_repository: https://packages.gramineproject.io
servers_gramine_key_url: "{{ servers_gramine_repository }}/gramine-keyring-{{ ansible_facts.distribution_release }}.gpg"
servers_gramine_key_sha256: ""

# The systems that the repository has packages for. On another, the setting gramine is skipped.
servers_gramine_systems: [bookworm, jammy, noble]
