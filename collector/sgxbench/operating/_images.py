"""What a night and a sweep both know of the image that a host measures in."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sgxbench.errors import UsageError
from sgxbench.records import RunResults
from sgxbench.running.drivers import _CONTAINER_CHOICE

# Provisioning makes these three, unless the host itself is to measure.
CHOICE = _CONTAINER_CHOICE
COMMAND = "/usr/local/bin/sgxbench-container"
RESULTS = "/var/lib/sgxbench-container/results"

SEEN_AS = "/results"
TOO_OLD_TO_REHEARSE = (
    "the host is a rehearsal, and the sgxbench that measures on it is too old to label its numbers "
    "synthetic: choose a newer one"
)


def image_reference(text: str) -> str:
    """It reaches Docker's command line and Ansible's templates, so it may have no syntax."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,399}", text):
        raise UsageError(
            f"bad value {text!r} for --image: give NAME:TAG, NAME@sha256:DIGEST or an image's id"
        )
    return text


def with_image(runs: Sequence[RunResults], describe: Callable[[], str]) -> list[RunResults]:
    """The first release's images do not record themselves. `describe` runs `--describe`."""

    def lacks(results: RunResults) -> bool:
        return not {"image_digest", "beside"} & results.run.details.keys()

    if not any(map(lacks, runs)):
        return list(runs)
    image = dict(zip(("image_digest", "image_commit"), describe().split(), strict=False))
    return [
        replace(each, run=replace(each.run, details={**each.run.details, **image}))
        if lacks(each)
        else each
        for each in runs
    ]
