---
# The distribution's own Docker. A host that already has Docker's docker-ce keeps that instead.
# Debian 12 has no Compose 2: for docker/compose.yaml, install Docker's own plugin.
docker_packages: >-
  {{ ['docker.io', 'docker-buildx', 'docker-compose-v2'] if ansible_facts.distribution == 'Ubuntu'
     else ['docker.io', 'apparmor'] if ansible_facts.distribution_major_version | int < 13
     else ['docker.io', 'docker-cli', 'docker-buildx', 'docker-compose', 'apparmor'] }}

# Existing users to add to the group docker. A member can become root, by mounting / in a container.
docker_users: []
