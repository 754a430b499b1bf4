"""The service roles, against a container with systemd."""

import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest
from tests.operating.own_suite import write_mine

ROOT = Path(__file__).parents[2]
ROLES = ROOT / "ansible/roles"
TOKEN = "a-token-for-the-dashboard"
ALL = ["sgx_runtime", "servers", "runner", "dashboard", "docker", "sgxbench"]
pytestmark = pytest.mark.xdist_group("services")
# With NET_ADMIN, the inner engine must be kept from the outer network. On a volume it needs no vfs.
OWN_NETWORK = """
mkdir -p /etc/systemd/system/docker.service.d
printf '[Service]\\nExecStart=\\nExecStart=unshare --net dockerd -H fd://\\n' \\
    >/etc/systemd/system/docker.service.d/network.conf
sed -i s/vfs/overlay2/ /etc/docker/daemon.json
"""
# The same code and libraries under another version and commit, in a registry on loopback.
PUBLISH = """
apt-get install -qq --no-install-recommends iproute2 >&2
cd /tmp && apt-get download -qq docker-registry && dpkg-deb -x docker-registry_*.deb registry
echo 'version: 0.1
storage: {filesystem: {rootdirectory: /tmp/blobs}}
http: {addr: "127.0.0.1:5000"}' >r.yml
there="nsenter --net --target $(systemctl show --value -p MainPID docker.service)"
$there ip link set lo up
systemd-run --quiet $there /tmp/registry/usr/bin/docker-registry serve /tmp/r.yml
. /etc/sgxbench/container.env
docker run --name next --network none --user 0 --entrypoint sh "$IMAGE" -c \\
    'sed -i "s/^Version: .*/Version: 99.0/" /opt/sgxbench/lib/*/site-packages/sgxbench-*/METADATA'
docker commit -c 'ENTRYPOINT ["sgxbench"]' -c 'LABEL org.opencontainers.image.revision=next' \\
    next 127.0.0.1:5000/suites >&2
docker rm next >&2
docker push --quiet 127.0.0.1:5000/suites >&2
docker image inspect --format '{{index .RepoDigests 0}}' 127.0.0.1:5000/suites
docker rmi 127.0.0.1:5000/suites >&2
"""
AS_RUNNER = (
    "env -C / HOME=/var/lib/sgxbench-runner setpriv --no-new-privs --init-groups "
    "--reuid sgxbench-runner --regid sgxbench-runner"
)


def docker(*arguments):
    return subprocess.run(
        ["docker", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def container():
    image = os.environ.get("SGXBENCH_TEST_BASE_IMAGE")
    if not image:
        pytest.skip("needs a Docker engine: run `make test-containers`")
    if not os.environ.get("SGXBENCH_TEST_SERVICES"):
        pytest.skip("installs packages for minutes: set SGXBENCH_TEST_SERVICES=1")
    # SYS_ADMIN lets systemd confine the services with mounts. The rest is for the inner engine.
    name = docker(
        *("create", "--network=host", "--cgroupns=private", "--cap-add=SYS_ADMIN"),
        *("--security-opt=apparmor=unconfined", "--tmpfs=/run", "--tmpfs=/run/lock"),
        *("--cap-add=NET_ADMIN", "--cap-add=SYS_NICE"),
        *("--security-opt=seccomp=unconfined", "--volume=/var/lib/docker"),
        *("--env=container=docker", image, "/services/boot"),
    )
    try:
        docker("cp", str(Path(__file__).with_name("services")), f"{name}:/services")
        if bundle := os.environ.get("PIP_CERT"):
            docker("cp", "--follow-link", bundle, f"{name}:/services/bundle.crt")
        docker("start", name)
        deadline = time.monotonic() + 600
        while docker("exec", name, "cat", "/proc/1/comm") != "systemd":
            assert time.monotonic() < deadline, docker("logs", name)
            time.sleep(2)
        docker("exec", name, "sh", "-ec", OWN_NETWORK)
        yield name
    finally:
        docker("rm", "--force", "--volumes", name)


@pytest.fixture(scope="module")
def inside(container):
    return lambda script: docker("exec", container, "sh", "-ec", script)


@pytest.fixture(scope="module")
def provision(container, inside, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("controller")

    def provision(roles, *options):
        playbook, inventory = tmp_path / "play.json", tmp_path / "hosts.json"
        playbook.write_text(json.dumps([{"hosts": "all", "roles": roles}]))
        inventory.write_text(json.dumps({"all": {"hosts": {container: settings}}}))
        done = subprocess.run(
            [ROOT / "build/ops/bin/ansible-playbook", playbook, "-i", inventory, "-v", *options],
            env={**os.environ, "ANSIBLE_ROLES_PATH": str(ROLES), "ANSIBLE_PIPELINING": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        assert not re.search(f"{TOKEN}|fresh-token|stale-token", done.stdout)
        return done

    # A commit to the checkout between the two runs would rightly be installed.
    subprocess.run(["git", "clone", "--quiet", "--bare", ROOT, tmp_path / "source"], check=True)
    files = free_port()
    server = f"python3 -m http.server --bind 127.0.0.1 --directory /srv/stand-ins {files}"
    docker("exec", "--detach", container, *server.split())
    settings = {
        "ansible_connection": "community.docker.docker",
        "ansible_python_interpreter": "/usr/bin/python3",
        "dashboard_token": TOKEN,
        "dashboard_port": free_port(),
        "dashboard_allowed_hosts": ["results.example.org"],
        "runner_url": "https://example.org/lab/private",
        "runner_name": "ice",
        "runner_labels": ["sgx", "ice"],
        "runner_token": "fresh-token",
        "runner_version": "0.0.0",
        "runner_archive_url": f"http://127.0.0.1:{files}/runner.tgz",
        "runner_sha256": inside("sha256sum /srv/stand-ins/runner.tgz")[:64],
        "sgx_runtime_archive_url": f"http://127.0.0.1:{files}/repository.tgz",
        "sgx_runtime_archive_sha256": inside("sha256sum /srv/stand-ins/repository.tgz")[:64],
        "servers_gramine_repository": f"http://127.0.0.1:{files}/gramine",
        "servers_gramine_systems": ["bookworm", "trixie"],
        "sgxbench_checkout": str(tmp_path / "source"),
        "sgxbench_pip_environment": {"PIP_COMPILE": "false"},
        "sgxbench_measures": True,
        "sgxbench_image_build": {"BASE_IMAGE": os.environ["SGXBENCH_TEST_BASE_IMAGE"]},
    }
    if os.environ.get("PIP_CERT"):
        settings["sgxbench_pip_environment"]["PIP_CERT"] = "/services/bundle.crt"
    return provision


@pytest.fixture(scope="module")
def provisioned(provision, inside):
    assert provision(ALL, "--check", "--diff").returncode == 0
    assert inside("ls /opt /etc/systemd/system | grep -c -e intel -e sgxbench || true") == "0"
    assert "is runner_token fresh" in provision(["runner"], "-erunner_token=stale-token").stdout
    assert provision(ALL).returncode == 0
    # Only the container knows this fact, since the host has no drivers.
    level = json.loads(inside("sgxbench-container doctor --json"))["levels"][-1]
    inside(f"echo '{json.dumps({'isa_level': level})}' >/etc/sgxbench/declared.json")


def test_the_services_run_and_a_second_run_changes_nothing(provisioned, provision, inside):
    assert re.search(r"changed=0 +unreachable=0 +failed=0", provision(ALL).stdout)

    assert json.loads(inside("cat /etc/sgx_default_qcnl.conf")) == {"local_cache_only": True}
    registering = "dpkg-query --show 'sgx-*' | awk '$2 {print $1}'"
    assert inside(registering) == "sgx-pck-id-retrieval-tool"
    assert inside("which nginx memcached apache2 ab memcaslap gramine-sgx | wc -l") == "6"
    services = "for is in active enabled; do systemctl is-$is memcached nginx || true; done"
    assert inside(services).split() == ["inactive", "inactive", "disabled", "disabled"]
    assert inside("cat /var/lib/sgxbench-runner/runner/.runner") == (
        "sgxbench-runner --unattended --replace --url https://example.org/lab/private "
        "--name ice --labels sgx,ice"
    )
    groups = inside("cat /var/lib/sgxbench-runner/runner/groups").split()
    assert sorted(groups) == ["sgx", "sgx_prv", "sgxbench-container", "sgxbench-runner"]
    assert inside("stat -c %U:%a /etc/default/sgxbench-dashboard") == "root:600"
    assert inside("systemctl is-active sgxbench-backup.timer") == "active"
    assert inside("sgxbench regressions --json --db /var/backups/sgxbench/results-*.db") == "[]"


def night(inside, db):
    """As the runner's user. Gives the store's runs."""
    inside(f"{AS_RUNNER} sgxbench nightly mutex --profile smoke --db /tmp/{db}")
    return runs_in(inside, db)


def runs_in(inside, db):
    return [*map(json.loads, inside(f"{AS_RUNNER} sgxbench export --db /tmp/{db}").splitlines())]


def test_the_runner_measures_through_the_gate_and_can_do_no_more(provisioned, inside):
    inside("rm /tmp/sgxbench.lock; touch /etc/sgxbench/rehearsal")
    try:
        (run,) = night(inside, "gate.db")
    finally:
        inside("rm /etc/sgxbench/rehearsal")
    assert (run["status"], run["source"]) == ("complete", "synthetic")
    assert run["details"]["image_digest"] in inside("docker images --no-trunc -q").split()
    assert run["details"]["image_commit"] in inside("readlink /usr/local/bin/sgxbench")
    assert inside("ls /opt/sgxbench").endswith("-dashboard")
    assert inside("stat -c %U:%a /tmp/sgxbench.lock") == "root:444"
    for command, refusal in {
        f"{AS_RUNNER} docker ps": "permission denied",
        f"{AS_RUNNER} sgxbench nightly --image other:1": "set sgxbench_image",
        f"{AS_RUNNER} sgxbench-container serve": "does not run 'serve'",
        f"{AS_RUNNER} sgxbench-container list --config=nights/a": "does not take '--config",
        f"{AS_RUNNER} touch /var/lib/sgxbench-container/results/x": "Permission denied",
        "runuser -u nobody -- sgxbench-container doctor": "only root and the group",
    }.items():
        assert refusal in inside(f"! {command} 2>&1")


def test_the_runner_measures_the_operators_suite_and_cannot_change_it(
    provisioned, provision, inside, tmp_path
):
    (mine := write_mine(tmp_path)).chmod(0o700)
    (mine / "engine").chmod(0o777)
    named = json.dumps({"sgxbench_suites": [str(mine)]})
    assert provision(["sgxbench"], "-e", named).returncode == 0
    inside(f"{AS_RUNNER} sgxbench nightly mine --profile smoke --db /tmp/mine.db")
    (run,) = runs_in(inside, "mine.db")
    assert {series["benchmark"] for series in run["series"]} == {"mine/query"}
    assert inside("stat -c %U:%a /opt/sgxbench-suites/mine/engine") == "root:755"
    inside("rm -r /opt/sgxbench-suites /var/lib/sgxbench-container/cache/sgxbench/suites/mine")


def test_a_cancelled_night_keeps_its_run_and_leaves_no_container(provisioned, inside):
    seen = inside(f"""
        exec 9</tmp/sgxbench.lock; flock 9
        {AS_RUNNER} sgxbench nightly scan --db /tmp/cancelled.db >/tmp/said 2>&1 9<&- &
        hear() {{ until [ "$(grep -c "$1" /tmp/said)" -ge "$2" ]; do kill -0 $!; sleep 0.2; done; }}
        hear 'waiting for it' 1; flock -u 9; hear ', block ' 2
        docker inspect --format '{{{{.Config.User}}}}' "$(docker ps -q)"
        kill $!; wait $! || echo $?
    """)
    assert seen.split() == [inside("getent passwd sgxbench-container | cut -d: -f3,4"), "130"]
    assert inside("docker ps -aq; ls /var/lib/sgxbench-container/results/nights") == ""
    (run,) = runs_in(inside, "cancelled.db")
    assert run["status"] == "interrupted"
    assert run["series"]


def test_an_upgrade_by_digest_and_going_back_change_no_fact(provisioned, provision, inside):
    night(inside, "versions.db")
    published = inside(PUBLISH)
    assert provision(["sgxbench"], f"-esgxbench_image={published}").returncode == 0
    night(inside, "versions.db")
    back = provision(["sgxbench"])
    assert (back.returncode, "Loaded image" in back.stdout) == (0, False)
    first, upgraded, last = night(inside, "versions.db")

    names = "sgxbench", "image_commit", "image_digest"
    assert [upgraded["details"][name] for name in names] == ["99.0", "next", published[-71:]]
    assert all(last["details"][name] == first["details"][name] for name in names)
    assert first["environment"] == upgraded["environment"] == last["environment"]
