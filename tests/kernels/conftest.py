"""What `make build` compiled."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def build():
    """The folder of the latest `make build`, or the one that `make test-compilers` names."""
    if named := os.environ.get("SGXBENCH_TEST_BUILD"):
        return Path(named)
    manifests = list(ROOT.glob("build/*/install_manifest.txt"))
    assert manifests, "nothing is built: run `make build`"
    return max(manifests, key=lambda path: path.stat().st_mtime).parent


@pytest.fixture(scope="session")
def objects_of(build):
    """A level's object for each of today's sources, so that a deleted source's is left out."""

    def find(level):
        targets = {suite.parent: f"kernels_{level}" for suite in ROOT.glob("suites/*/suite.toml")}
        assert targets
        found = []
        for folder, target in ({ROOT / "suites/harness": "harness"} | targets).items():
            for source in folder.glob("*.cpp"):
                built = build / f"CMakeFiles/{target}.dir/{source.relative_to(ROOT)}.o"
                fresh = built.exists() and built.stat().st_mtime >= source.stat().st_mtime
                assert fresh, f"{source} has changed: run `make build`"
                found.append(built)
        return found

    return find
