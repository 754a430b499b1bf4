"""A sweep of a learned release, from the update to the verdict in the fleet."""

from pathlib import Path

from ..microcode.made_up import ICE, listed, repository
from .sweep_lab import REVISIONS, UNLISTED, B


def test_a_sweep_holds_the_host_to_the_learned_revision_and_the_fleet_has_its_verdict(lab):
    db, revision = Path("results/results.db"), int(REVISIONS[UNLISTED], 16)
    listed(db, "--update", repository(Path("intel"), {UNLISTED: ("", [(ICE, 0x87, revision)])}))
    lab.nights([(REVISIONS[B], 6, 1)])
    lab.set(speed={REVISIONS[UNLISTED]: 0.8})
    assert "is not listed" not in lab.sweep(B, UNLISTED, status=1).stderr
    (host,) = listed(db)["hosts"]
    assert (host["release"]["name"], host["newer"][-1]["name"]) == (B, UNLISTED)
    assert host["newer"][-1]["trial"]["verdict"] == "unsafe"
    assert lab.restored
