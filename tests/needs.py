"""The programs that some tests need, and that a machine with g++, make and Python may lack."""

import os
import shutil

import pytest

PACKAGES = {
    "ab": "apache2-utils",
    "apache2": "apache2-bin",
    "bochs": "bochs",
    "chromium": "chromium",
    "curl": "curl",
    "git": "git",
    "iucode_tool": "iucode-tool",
    "memcached": "memcached",
    "memcaslap": "libmemcached-tools",
    "nginx": "nginx",
    "openssl": "openssl",
    "pdflatex": "texlive-latex-recommended",
}


def find(program):
    """Its path, or None. Some are in sbin, which a user's PATH often lacks."""
    return shutil.which(program) or shutil.which(program, path="/usr/sbin")


def need(*programs):
    """Their paths. Skips the test if any is missing."""
    paths = {PACKAGES[each]: find(each) for each in programs}
    if missing := [package for package, path in paths.items() if not path]:
        lack(*missing)
    return list(paths.values())


def lack(*packages):
    """Skips the test, or fails it if `.ci/run` meant to install all of these."""
    reason = f"install the package{'s' * (len(packages) > 1)} {' '.join(sorted(packages))}"
    if set(packages) <= set(os.environ.get("SGXBENCH_TEST_PACKAGES", "").split()):
        pytest.fail(f"this test may not be skipped here: {reason}", pytrace=False)
    pytest.skip(reason)
