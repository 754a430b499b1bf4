---
# Installs the checkout's last commit as /usr/local/bin/sgxbench. Uncommitted changes stay behind.
# Each commit gets its own folder under /opt/sgxbench, so an upgrade disturbs no run that is under
# way. The newest three are kept.

# The git checkout on the controller.
sgxbench_checkout: "{{ role_path }}/../../.."

# false for a host that only serves the dashboard.
sgxbench_measures: "{{ 'sgx_hosts' in group_names }}"

# Where nights and sweeps measure. `container` needs the role docker, and leaves the host with no
# compiler and no benchmarks of its own. `host` compiles them there, and `sgxbench` then takes the
# place of `sgxbench-container`, whose scratch stores and cache are in /var/lib/sgxbench-container.
sgxbench_measure_in: container

# The image. NAME@sha256:DIGEST is pulled by the host. Another name, or an id, is loaded from the
# controller's engine. Empty builds the checkout's last commit there. The host keeps the last three.
# For a private registry, run `docker login` on the host as root. A build is on the base image of the
# host's own OS, and stays on the controller, under provisioned-*/, until you remove it.
sgxbench_image: ""

# To build an image with enclaves: the SHA-256 of the sgx_debian_local_repo.tgz that lies beside the
# SDK's installer for the host's OS.
sgxbench_image_runtime_sha256: "{{ sgx_runtime_archive_sha256 | default('') }}"

# More variables for that build, such as SGX_DOWNLOADS or BASE_IMAGE: see docker/build.
sgxbench_image_build: {}

# The SHA-256 of Intel's SDK installer for the host's OS, as for `make sdk` (docs/lab/enclaves.md). The
# SDK goes into the image, or else into /opt/intel/sgxsdk. With no SDK, there are no enclaves.
# To change the SDK on a host, first delete that folder.
sgxbench_sdk_sha256: ""

# To measure on the host: another installer, a mirror, or a copy on the host as file:///PATH.
sgxbench_sdk_url: ""

# Suites of your own, which nights and sweeps then measure too. Each is a folder on the controller
# that is a suite or holds suites, and a relative one starts at the inventory's folder. They are
# copied to /opt/sgxbench-suites, where everyone on the host can read them (docs/lab/nightly.md).
# A link is copied as what it leads to, .git and __pycache__ are left out, and what is no longer named
# is removed. Without a container, a `run` by hand needs SGXBENCH_SUITES=/opt/sgxbench-suites.
sgxbench_suites: []

# Variables for pip on the host, such as PIP_INDEX_URL or https_proxy.
sgxbench_pip_environment: {}

# true refuses an image or a host that would have no enclaves. site.yml sets it from lab_sgx.
sgxbench_needs_enclaves: false

# false installs only the command. The dashboard's role asks for that, since it comes before Docker.
sgxbench_sets_up_measuring: true
