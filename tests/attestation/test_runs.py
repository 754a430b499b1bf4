"""A stored run's quote: what it binds, where it travels, and where it must not show."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from sgxbench.attestation.digest import run_digest
from sgxbench.attestation.quotes import RejectedError
from sgxbench.attestation.runs import verify_run
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import encoded, parse_jsonl
from sgxbench.pushing.receiving import receive
from sgxbench.pushing.sending import _run_pieces
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app


def stored(db, *runs):
    with Store.open(db, create=True) as store:
        store.add_all(runs)
    return db


def verify(db, *more):
    return CliRunner().invoke(main, ["verify", "--db", str(db), "--run", "00000000", *more])


def test_the_digest_keeps_its_form(results):
    assert run_digest(results).hex()[:32] == "673f8611818788df430ac23fb5a9f91e"


def test_export_import_and_push_keep_the_quote_and_digest(sgxbench, tmp_path, quoted):
    export = sgxbench("export", "--db", stored(tmp_path / "a.db", quoted.own)).stdout
    (tmp_path / "a.jsonl").write_text(export)
    sgxbench("import", "a.jsonl", "a.jsonl", "--db", "imported.db")
    pieces = list(_run_pieces(quoted.own, 100))
    assert [b'"attestation"' in piece for piece in pieces] == [False, True]
    for piece in reversed(pieces):
        receive(stored(tmp_path / "pushed.db"), piece.decode())

    for name in ("imported.db", "pushed.db"):
        with Store.open(tmp_path / name) as store:
            copy = store.results(quoted.own.run.uuid)
        assert copy.attestation == quoted.own.attestation
        assert run_digest(copy) == run_digest(quoted.own)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("5.0", "5.000000000000001"),
        ("[1,0,2]", "[0,1,2]"),
        ("0xd0003d1", "0xd0003b9"),
        ('"lab"', '"other"'),
        ('"threads":2', '"threads":4'),
        ("one node", "no node"),
        (str(2**63 + 1), "1"),
        ("33d8736d", "43d8736d"),
    ],
)
def test_an_altered_run_fails(tmp_path, quoted, any_signature, old, new):
    assert verify(stored(tmp_path / "a.db", quoted.own)).exit_code == 0
    [altered] = parse_jsonl(encoded([quoted.own]).decode().replace(old, new, 1)).runs
    done = verify(stored(tmp_path / "b.db", altered))
    assert done.exit_code == 1
    assert "not the run's digest" in done.stderr


def test_real_signatures_let_no_run_borrow_a_quote(tmp_path, quoted, results):
    for name, run, cause in (
        ("a", quoted.foreign, "not the run's digest"),
        ("b", quoted.own, "signature is invalid"),
        ("c", results, "has no quote"),
    ):
        done = verify(stored(tmp_path / name, run))
        assert done.exit_code == 1
        assert cause in done.stderr


def test_a_simulated_enclave_does_not_count(quoted):
    evidence = [replace(e, case=replace(e.case, setting="sim")) for e in quoted.foreign.evidence]
    with pytest.raises(RejectedError, match="no enclave that measured on SGX"):
        verify_run(quoted.foreign.attestation, replace(quoted.foreign, evidence=evidence))


def test_collateral_can_come_later(tmp_path, quoted, any_signature):
    attestation = quoted.own.attestation
    bare = replace(quoted.own, attestation=replace(attestation, collateral=None))
    db = stored(tmp_path / "a.db", *parse_jsonl(encoded([bare]).decode()).runs)
    (tmp_path / "c").write_text(attestation.collateral)
    assert "no collateral is stored" in verify(db).stderr
    assert json.loads(verify(db, "--collateral", str(tmp_path / "c"), "--json").stdout)[
        "advisories"
    ]


def test_a_stored_quote_is_neither_replaced_nor_lost(tmp_path, quoted, results):
    with Store.open(stored(tmp_path / "a.db", quoted.own, results)) as store:
        with pytest.raises(UsageError, match="another attestation"):
            store.add(quoted.foreign)
        assert store.attestation(results.run.uuid) == quoted.own.attestation


def test_pages_show_the_status_and_never_the_quote(sgxbench, tmp_path, quoted, real):
    db, uuid = stored(tmp_path / "a.db", quoted.foreign), quoted.foreign.run.uuid
    client = create_app(db, load_catalogue()).test_client()
    page, document = client.get(f"/runs/{uuid}/").text, client.get(f"/api/v1/runs/{uuid}")
    assert "ConfigurationAndSWHardeningNeeded" in page
    assert "INTEL-SA-00289, INTEL-SA-00615" in page
    assert document.json["series"]
    assert "attestation" not in document.json
    sgxbench("report", "--out", "report", "--db", db)
    files = [path.read_bytes() for path in (tmp_path / "report").rglob("*") if path.is_file()]
    assert any(b"INTEL-SA-00615" in each for each in files)
    secret = real.quote[1100:1200]
    for each in (page.encode(), document.data, *files):
        assert secret not in each
        assert secret.hex().encode() not in each


def test_the_page_gives_no_status_for_a_forged_quote(tmp_path, quoted):
    client = create_app(stored(tmp_path / "a.db", quoted.own), load_catalogue()).test_client()
    page = client.get(f"/runs/{quoted.own.run.uuid}/").text
    assert "does not verify" in page
    assert "TCB status" not in page
