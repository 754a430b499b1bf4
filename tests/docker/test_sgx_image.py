"""The SGX image, built against stand-ins. docs/lab/docker.md says what that cannot show."""

import hashlib
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sgxbench.host.sdk_install import installer_url

ROOT = Path(__file__).parents[2]
STAND_IN = Path(__file__).with_name("stand_in")
BASE_IMAGE = os.environ.get("SGXBENCH_TEST_BASE_IMAGE")
SUITE = "/opt/sgxbench/lib/python3*/site-packages/sgxbench/suites/calls"

pytestmark = [
    pytest.mark.skipif(
        not BASE_IMAGE,
        reason="needs a Docker engine: run `make test-containers`",
    ),
    pytest.mark.xdist_group("docker-engine"),
]


def inside(image, script, *options):
    command = ["docker", "run", "--rm", "-i", "--network=none", "--entrypoint=sh", *options]
    return subprocess.run([*command, image, "-e"], input=script, capture_output=True, text=True)


def lay_out_downloads(folder):
    """As on Intel's and Gramine's servers. Gives the checksums that the build asks for."""
    said = inside(BASE_IMAGE, ". /etc/os-release; echo $ID $VERSION_ID $VERSION_CODENAME")
    name, number, codename = said.stdout.split()
    path = installer_url({"ID": name, "VERSION_ID": number}).partition("/sgx-linux/")[2]
    installer = folder / path
    installer.parent.mkdir(parents=True)
    shutil.copy(STAND_IN / "installer", installer)
    make = ["sh", ROOT / "tests/ansible/services/stand-ins", folder]
    subprocess.run(make, env=os.environ | {"CODENAME": codename, "RELEASE": "9.8.7.6"}, check=True)
    archive = (folder / "repository.tgz").rename(installer.with_name("sgx_debian_local_repo.tgz"))
    files = {"SDK_SHA256": installer, "SGX_RUNTIME_SHA256": archive}
    return {key: hashlib.sha256(file.read_bytes()).hexdigest() for key, file in files.items()}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    checkout, served = map(tmp_path_factory.mktemp, ("checkout", "served"))
    for name in ("cmake", "collector", "dashboard", "docker", "requirements", "suites"):
        shutil.copytree(ROOT / name, checkout / name)
    for file in filter(Path.is_file, (ROOT / ".dockerignore", *ROOT.glob("[!.]*"))):
        shutil.copy(file, checkout)
    # No stand-in could compile an enclave, and test_engine.py builds the native drivers.
    shutil.copy(STAND_IN / "enclave.cmake", checkout / "cmake")
    (checkout / "cmake/native.cmake").write_text("")

    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        mirror = f"http://127.0.0.1:{server.server_port}"
        settings = lay_out_downloads(served) | {
            "BASE_IMAGE": BASE_IMAGE,
            "BUILD_NETWORK": "host",
            "GRAMINE_REPOSITORY": f"{mirror}/gramine",
            "IMAGE_PREFIX": "stand-in/",
            "SDK_VERSION": "",
            "SGX_DOWNLOADS": mirror,
        }
        threading.Thread(target=server.serve_forever).start()
        try:
            build = [checkout / "docker/build", "suites-sgx"]
            tag = subprocess.check_output(build, env=os.environ | settings, text=True).strip()
        finally:
            server.shutdown()
    yield tag
    subprocess.run(["docker", "rmi", "--no-prune", tag, tag.rpartition("-")[0]], check=True)


def test_its_user_finds_the_runtimes_release_the_servers_and_gramine(image):
    done = inside(
        image,
        f"""
        id -u; command -v g++ cmake || true
        cd {SUITE}
        python -c 'if True:
            import server_loads, server_programs as servers
            from sgxbench.host.sgx import runtime_version
            from sgxbench.running._gramine_tools import gramine_version
            print(runtime_version())
            print(gramine_version(), server_loads.ab(), server_loads.memcaslap())
            for server in servers.memcached, servers.nginx, servers.apache:
                print(server("/", 1, 1).command[0])'
        """,
        "--read-only",
    )
    assert done.stdout.splitlines() == [
        "10001",
        "libsgx_urts.so.2.0.109.0 (release 9.8.7.6)",
        "a stand-in for Gramine /usr/bin/ab /usr/bin/memcaslap",
        "/usr/bin/memcached",
        "/usr/sbin/nginx",
        "/usr/sbin/apache2",
    ], done.stderr


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        ("rm /usr/lib/*/libcurl.so.4*", "libcurl.so.4 cannot be loaded"),
        ("rm /usr/lib/*/libsgx_urts.so*", "sgxbench-enclave-hardware lacks a library"),
        ("rm /opt/intel/sgxsdk/sdk_libs/*", "sgxbench-enclave-simulation lacks a library"),
        ("export LD_LIBRARY_PATH=/opt/intel/sgxsdk/lib64", "loads the SDK's stub"),
    ],
)
def test_the_build_would_refuse_an_image_whose_programs_cannot_load(image, harm, complaint):
    done = inside(image, f"{harm}\n{(ROOT / 'docker/check-loads').read_text()}", "--user=0")
    assert done.returncode == 1
    assert complaint in done.stderr
