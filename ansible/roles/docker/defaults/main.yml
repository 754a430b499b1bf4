---
# The distribution's own Docker. A host that already has Docker's docker-ce keeps that instead.
docker_packages: >-
  {{ ['docker.io', 'docker-buildx', 'docker-compose-v2'] if ansible_facts.distribution == 'Ubuntu'
     else ['docker.io', 'docker-compose', 'apparmor'] }}

# Existing users to add to the group docker. A member can become root, by mounting / in a container.
docker_users: []
