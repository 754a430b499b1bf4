"""A host without SGX refuses it, and never measures something else in its place."""

import pytest

from sgxbench.host.environment import read_environment

pytestmark = pytest.mark.skipif(read_environment()["sgx"] == "yes", reason="this host has SGX")


@pytest.mark.parametrize("setting", ["sgx", "sgx-outside"])
@pytest.mark.parametrize("command", [("measure", "join/rho"), ("run", "--db", "r.db")])
def test_asking_for_sgx_is_refused(sgxbench, tmp_path, command, setting):
    done = sgxbench(*command, "--setting", setting, status=2)
    assert f"{setting!r} is not available" in done.stderr
    assert "SGX" in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_the_hardware_check_fails_at_its_first_point(sgxbench):
    first, *rest = sgxbench("hardware-check", status=1).stdout.splitlines()
    assert first.startswith("FAIL")
    assert {line[:4] for line in rest} == {"SKIP"}


def test_a_growing_heap_is_refused_outside_an_enclave(sgxbench):
    assert "only an enclave" in sgxbench("measure", "edmm/join", "heap=growing", status=2).stderr
