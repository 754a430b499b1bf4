"""A made-up repository in the layout of Intel's, and made-up nights under its revisions."""

import json
import random
import struct
import subprocess
from datetime import datetime, timedelta, timezone
from uuid import uuid4

from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

from ..needs import need

ICE, SPR, SPR_7, CLIENT = "06-6a-06", "06-8f-08", "06-8f-07", "06-9a-04"
CPUIDS = {ICE: 0x606A6, SPR: 0x806F8, SPR_7: 0x806F7, CLIENT: 0x906A4}
RELEASES = {
    "20260210": (
        "INTEL-SA-01396",
        [(ICE, 0x87, 0xD000421), (SPR, 0x87, 0x2B000661, SPR_7), (SPR, 0x10, 0x2C000420)],
    ),
    "20300101": ("INTEL-SA-INTEL-SA-09001", [(ICE, 0x87, 0xD000500), (CLIENT, 0x40, 0x5)]),
    "20300202": ("INTEL-SA-009002", [(SPR, 0x10, 0x2C000500), (CLIENT, 0x80, 0x430)]),
    "20300303": ("INTEL-SA-NA", [(ICE, 0x87, 0xD000510), (SPR, 0x87, 0x2B000700, SPR_7)]),
}
"""Each one's advisory, and its new blobs: signature, mask, revision and further signatures."""


def blob(signature, mask, revision, *further):
    def packed(words):
        return struct.pack(f"<{len(words)}I", *(word % 2**32 for word in words))

    total = 48 + 16 + bool(further) * 20 + 12 * len(further)
    words = [1, revision, 0x01012030, CPUIDS[signature], 0, 1, mask, 16, total, 0, 0, 0, 1, 2, 3, 4]
    words[4] = -sum(words)
    table = [len(further), 0, 0, 0, 0]
    for each in further:
        table += [CPUIDS[each], mask, words[4] + CPUIDS[signature] - CPUIDS[each]]
    table[1] = -sum(table)
    return packed(words) + (packed(table) if further else b"")


def git(folder, *words):
    need("git")
    who = "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
    subprocess.run(["git", "-C", folder, *who, *words], check=True, capture_output=True)


def repository(folder, releases=RELEASES):
    (folder / "intel-ucode").mkdir(parents=True)
    git(folder, "init")
    held, notes = {}, ""
    for name, (advisory, blobs) in releases.items():
        held |= {each[:2]: blob(*each) for each in blobs}
        for signature in {key[0] for key in held}:
            own = (content for key, content in held.items() if key[0] == signature)
            (folder / "intel-ucode" / signature).write_bytes(b"".join(own))
        rows = "".join(
            f"| CPU-{mask:x} | A0 | {each}/{mask:02x} | | {revision:08x} | Made up\n"
            for signature, mask, revision, *further in blobs
            for each in (signature, *further)
        )
        notes = (
            f"# Release Notes\n## [microcode-{name}](https://example.org/microcode-{name})\n"
            f"- Security updates for [{advisory}](https://example.org/INTEL-SA-00001.html)\n"
            f"- Updated security updates for [INTEL-SA-00002]\n"
            f"### Updated Platforms\n{rows}\n{notes}"
        )
        (folder / "releasenote.md").write_text(notes)
        git(folder, "add", ".")
        git(folder, "commit", "-m", "A release")
        git(folder, "tag", f"microcode-{name}")
    return folder


def nights(db, host, stays, source="synthetic", tag=None, ago=0, profile=None, **facts):
    """Up to `ago` days before today. A stay is a revision, its nights and a speed."""
    days = [(revision, speed) for revision, count, speed in stays for _ in range(count)]
    first = datetime.now(timezone.utc) - timedelta(days=len(days) + ago - 1, hours=1)
    series = Series(host, source, Case("e", "join/rho", Params({}), "sgx"), "time", "s", "lower")
    noise = random.Random(ago)
    with Store.open(db, create=True) as store:
        for day, (revision, speed) in enumerate(days):
            time, own = first + timedelta(days=day), facts | {"microcode": revision}
            run = Run(str(uuid4()), host, time, source, own, tag=tag, profile=profile)
            values = {n: noise.gauss(1, 0.001) / speed for n in range(3)}
            store.add(RunResults(run, (Samples(series, values),)))


def command(*words, status=0):
    done = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def listed(db, *words):
    return json.loads(command("releases", "--json", "--db", db, *words).stdout)
