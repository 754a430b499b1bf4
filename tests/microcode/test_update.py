import json
import os
import shutil
import struct

import pytest

from sgxbench.formats.releases import load_releases
from sgxbench.host.environment import read_environment
from sgxbench.microcode._blobs import targets_in
from sgxbench.microcode._repository import read_repository

from .made_up import CLIENT, ICE, SPR, SPR_7, blob, command, git, listed, nights, repository

REAL = os.environ.get("SGXBENCH_TEST_MICROCODE")
NEW = {
    ("20300101", ICE, "0x87", "0xd000500", "INTEL-SA-09001"),
    ("20300202", SPR, "0x10", "0x2c000500", "INTEL-SA-09002"),
    ("20300303", ICE, "0x87", "0xd000510"),
    ("20300303", SPR, "0x87", "0x2b000700"),
    ("20300303", SPR_7, "0x87", "0x2b000700"),
}


def new_rows(found):
    keys = "name", "signature", "platforms", "revision"
    rows = (row for row in found["releases"] if row["name"] > "2030")
    return {(*(row[key] for key in keys), *row["advisories"]) for row in rows}


@pytest.mark.parametrize(
    ("options", "from_notes"),
    [([], 0), (["--bare"], 0), (["--bare", "--no-tags"], 0), (["--depth=1"], 8), (None, 8)],
    ids=["clone", "bare", "no-tags", "shallow", "unpacked"],
)
def test_every_kind_of_copy_teaches_the_same(intel, db, tmp_path, options, from_notes):
    copy = tmp_path / "a copy"
    if options is None:
        shutil.copytree(intel, copy, ignore=shutil.ignore_patterns(".git"))
    else:
        git(tmp_path, "clone", *options, intel.as_uri(), copy)
    update = listed(db, "--update", copy)["update"]
    assert (update["rows"], update["from_notes"], update["newest"]) == (11, from_notes, "20300303")
    assert (update["agreeing"], update["differing"]) == (2, [])
    assert new_rows(listed(db)) == NEW
    assert listed(db, "--update", copy)["update"]["added"] == 0


def test_an_unpacked_blob_belongs_to_the_release_whose_notes_list_it(intel, tmp_path):
    copy = shutil.copytree(intel, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    lines = (copy / "releasenote.md").read_text().splitlines()
    # They leave out a stepping and a model, and a later release gives another CPU the same number.
    kept = [line for line in lines if SPR_7 not in line and CLIENT not in line]
    later = ["## microcode-20300404", "| CPU | A0 | 06-01-01/01 | | 00000005 | Made up"]
    (copy / "releasenote.md").write_text("\n".join([*later, *kept]))
    rows = read_repository(copy)[0]
    assert [each.name for each in rows if each.signature in (SPR_7, CLIENT)] == ["20300303"]


def test_a_pull_request_in_a_mirror_is_no_release(intel, db, tmp_path):
    git(tmp_path, "clone", intel, copy := tmp_path / "mirror")
    (copy / "intel-ucode" / ICE).write_bytes(blob(ICE, 0x87, 0xD000999))
    git(copy, "commit", "-am", "microcode-20310101 Release")
    git(copy, "update-ref", "refs/pull/1/head", "HEAD")
    git(copy, "reset", "--hard", "HEAD~")
    assert new_rows(listed(db, "--update", copy)) == NEW


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


GOOD = blob(SPR, 0x87, 0x2B000700, SPR_7)
SHIFTED = struct.pack("<I", (struct.unpack("<I", GOOD[-4:])[0] - 1) % 2**32)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (GOOD + b"x", "it ends within a header"),
        (GOOD[:-4], "an update is cut short"),
        (flipped(GOOD, 0), "a header is of no known version"),
        (flipped(GOOD, 50), "an update's checksum is wrong"),
        (flipped(GOOD, 84), "a table of extended signatures is damaged"),
        (flipped(GOOD, 72)[:-4] + SHIFTED, "an extended signature's checksum is wrong"),
    ],
    ids=range(7),
)
def test_a_damaged_blob_refuses_the_whole_update(intel, db, tmp_path, content, cause):
    copy = shutil.copytree(intel, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    (copy / "intel-ucode" / SPR).write_bytes(content)
    said = command("releases", "--update", copy, "--db", db, status=2).stderr
    assert f"'intel-ucode/{SPR}' is not Intel microcode: {cause}" in said
    assert not db.exists()


def test_what_is_no_copy_is_refused_by_name(db, tmp_path):
    def refusal(folder):
        said = command("releases", "--update", folder, "--db", db, status=2).stderr
        assert repr(str(folder)) in said
        return said

    assert "no folder" in refusal(tmp_path / "absent")
    assert "does not hold both" in refusal(tmp_path)
    git(tmp_path, "init")
    assert "has no releasenote.md" in refusal(tmp_path)


def test_intels_copy_corrects_a_shipped_row_and_the_users_table_has_the_last_word(db, tmp_path):
    copy = repository(tmp_path / "copy", {"20260210": ("", [(SPR, 0x87, 0x2B000662)])})
    said = command("releases", "--update", copy, "--db", db).stderr
    assert "0 agree and 1 differ" in said
    assert "20260210 has 0x2b000662 for 06-8f-08/87 with no advisory, not 0x2b000661" in said

    def revisions(*words):
        rows = (r for r in listed(db, *words)["releases"] if r["signature"] == SPR)
        return [(r["platforms"], r["revision"]) for r in rows if r["name"] == "20260210"]

    assert revisions() == [("0x87", "0x2b000662")]
    (config := tmp_path / "sgxbench.toml").write_text('releases = ["own.csv"]')
    rows = f"20260210,Mine,{SPR},0x2b000663,\n20260210,My Max,{SPR},0x2c000421,\n"
    (tmp_path / "own.csv").write_text(f"release,cpu,fms,revision,advisories\n{rows}")
    assert revisions("--config", config) == [("0x87", "0x2b000663"), ("0x10", "0x2c000421")]


def test_compare_and_findings_use_what_was_learned(intel, db):
    nights(db, "ice", [("0xd000421", 6, 1), ("0xd000510", 6, 0.8)], cpu_signature=ICE)
    compare = "compare", "20260210", "20300303", "--db", db
    assert "no run matches" in command(*compare, status=2).stderr
    assert "20300303" not in command("regressions", "--db", db).stdout
    listed(db, "--update", intel)
    said = command(*compare).stdout
    assert "0xd000510 (release 20300303)" in said
    assert "20300101" in said, "it was skipped"
    assert "20300303" in command("regressions", "--db", db).stdout


def test_another_cpus_small_revision_names_no_run_that_states_no_cpu(intel, db):
    nights(db, "other", [("0x5", 1, 1)])
    assert listed(db, "--update", intel)["hosts"][0]["release"] is None
    nights(db, "atom", [("0x5", 1, 1)], cpu_signature=CLIENT)
    assert listed(db)["hosts"][0]["release"]["name"] == "20300101"


def test_a_revision_that_intel_took_back_is_not_lacked(db, tmp_path):
    steps = {"20300101": 0xD000500, "20300202": 0xD000510, "20300303": 0xD000500}
    copy = repository(tmp_path / "copy", {n: ("", [(ICE, 0x87, r)]) for n, r in steps.items()})
    nights(db, "ice", [("0xd000421", 1, 1)], cpu_signature=ICE)
    (host,) = listed(db, "--update", copy)["hosts"]
    assert [each["name"] for each in host["newer"]] == ["20300101"]


def test_the_platform_is_a_fact_whose_arrival_is_no_change(db, tmp_path):
    (folder := tmp_path / "sys/devices/system/cpu/cpu0/microcode").mkdir(parents=True)
    (folder / "processor_flags").write_text("0x1\n")
    platform = read_environment(tmp_path)["cpu_platform"]
    assert platform == "0x1"
    nights(db, "ice", [("0xd000410", 8, 1)], ago=8, cpu_signature=ICE)
    nights(db, "ice", [("0xd000421", 8, 0.8)], cpu_signature=ICE, cpu_platform=platform)
    (change,) = json.loads(command("regressions", "--json", "--db", db).stdout)
    assert (change["cause"], [*change["changed"]]) == ("microcode", ["microcode"])
    (found,) = json.loads(command("compare", "20250812", "20260210", "--json", "--db", db).stdout)
    assert [*found["changed"]] == ["microcode"]


def test_extended_signatures_share_their_updates_revision():
    assert [*targets_in(GOOD)] == [(SPR, 0x87, 0x2B000700), (SPR_7, 0x87, 0x2B000700)]


@pytest.mark.skipif(not REAL, reason="SGXBENCH_TEST_MICROCODE names no clone of Intel's microcode")
def test_intels_own_repository_agrees_with_the_shipped_table(db):
    found = listed(db, "--update", REAL)
    newest, shipped = found["update"]["newest"], load_releases().all
    assert found["update"]["differing"] == []
    assert found["update"]["agreeing"] == sum(each.name <= newest for each in shipped) >= 70
    cpus = {(each.signature, hex(each.platforms)) for each in shipped}
    rows = (r for r in found["releases"] if (r["signature"], r["platforms"]) in cpus)
    assert sum(r["name"] <= "20251111" for r in rows) == 70, "the shipped table skips a release"


@pytest.mark.parametrize(
    ("facts", "revision"),
    [
        ({"microcode": "0x2b000590"}, 0x2B000643),
        ({"microcode": "0x2c000290"}, 0x2C000401),
        ({"microcode": "unknown", "cpu_platform": "0x10"}, 0x2C000401),
        ({"microcode": "unknown"}, None),
    ],
)
def test_a_sweep_expects_the_revision_of_its_hosts_platform(facts, revision):
    own = load_releases()._of_host(facts | {"cpu_signature": SPR})
    assert {each.name: each.revision for each in own}.get("20250812") == revision
