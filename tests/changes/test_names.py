"""A finding's name lasts, or says what became of it."""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone
from uuid import UUID

import numpy as np
import pytest

from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store
from sgxbench.store.merging import dated_uuid

KEY = ("lab", "synthetic")


def named(db, name):
    with Store.open(db) as store:
        return Tracker(Config())._named(store, name)


def fate(db, name):
    try:
        return named(db, name).id
    except UsageError as error:
        return str(error)


def released_name(night):
    return hashlib.sha256(str(UUID(int=night)).encode()).hexdigest()[:8]


def edit(db, statement):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(statement)


def moving(lab):
    """Night 30 is nearer to the level of the next nights than to that which follows them."""
    values = lab.add(steps={31: 1.06, 35: 1.02}, noise=0)
    values *= 1 + 0.012 * np.resize([1, -1, 0], lab.nights)
    values[30] = 103.5


def test_a_finding_that_moves_keeps_its_name_through_a_rebuild(sgxbench, lab, db, findings):
    moving(lab)
    [early], [late] = findings(35), findings()
    assert (early.run != late.run, late.id) == (True, early.id)

    sgxbench("regressions", "--rebuild", "--db", db)
    assert [finding.id for finding in findings()] == [early.id]
    assert named(db, early.id).run == late.run


def test_every_name_that_was_shown_leads_somewhere_and_lasting_steps_keep_theirs(lab, db, findings):
    for name in range(4):
        lab.add(str(name), steps={12 + 11 * name: 1.035})
    lab.add("drifting")[20:] *= 1.004 ** np.arange(40)
    first, places = {}, set()
    for nights in range(14, 61, 2):
        for finding in findings(nights):
            change = finding.lead.change
            first.setdefault((change.series.case.benchmark, change.kind), finding.id)
            places.add((finding.id, finding.run.uuid))
    last = {(f.lead.change.series.case.benchmark, f.lead.change.kind): f.id for f in findings()}
    assert len(last) == 5
    assert len(places) > len({name for name, _ in places}), "no finding moved"
    assert last.items() <= first.items()
    assert not any("there is no finding" in fate(db, name) for name, _ in places)


def test_a_finding_that_more_nights_undo_is_withdrawn(lab, db, findings):
    values = lab.add(steps={17: 1.04})
    values[20:] = 100 * np.exp(lab.random.normal(0, 0.04, 40))
    [early] = findings(20)
    assert findings() == []
    assert "was withdrawn" in fate(db, early.id)


def test_a_former_name_outlives_the_uuid_of_its_run(lab, db, findings):
    """A run that came in a table gets its true UUID when its export follows."""
    values = lab.add(steps={17: 1.04})
    values[20:] = 100 * np.exp(lab.random.normal(0, 0.04, 40))
    for night in range(lab.nights):
        time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=night)
        uuid = dated_uuid("lab", time, "synthetic")
        lab.fields[night] = {"uuid": uuid, "details": {"format": "CSV"}}
    [early], [] = findings(20), findings()
    lab.fields.clear()
    with Store.open(lab.save(db.with_name("host.db"))) as host, Store.open(db) as store:
        store.merge((host.results(run.uuid), "whole") for run in host.runs())
        assert store.runs() == host.runs()
    assert "was withdrawn" in fate(db, early.id)


def test_two_findings_that_prove_to_be_one_are_merged(lab, db, findings):
    lab.add("first")[5:] *= 1.01 ** np.minimum(np.arange(55), 15)
    lab.add("second")[26:] *= 1.01 ** np.minimum(np.arange(34), 15)
    names = {finding.id for finding in findings()}
    lab.add("bridge")[10:] *= 1.01 ** np.minimum(np.arange(50), 25)
    [both] = findings()
    [other] = names - {both.id}
    assert fate(db, other).endswith(f"was merged into {both.id}")


def test_names_that_were_never_stored_last_too(lab, db, findings):
    """Release 10f4f9d named a finding for its run, wherever it placed that at the time."""
    lab.add(steps={30: 1.1})
    [finding] = findings()
    assert finding.id == released_name(30)
    assert fate(db, released_name(31)).endswith(f"was merged into {finding.id}")
    assert "was withdrawn" in fate(db, released_name(5))
    assert "there is no finding" in fate(db, released_name(99))


@pytest.mark.parametrize("damage", ["x'00'", "substr(document, 1, 30)", "'text'"])
def test_a_damaged_analysis_is_worked_out_again(lab, db, findings, damage):
    lab.add(steps={30: 1.1})
    whole = findings()
    edit(db, f"UPDATE analyses SET document = {damage}")
    assert findings() == whole != []


def test_a_rebuild_discards_every_part(sgxbench, lab, db):
    lab.add(steps={30: 1.1})
    sgxbench("claims", "--db", lab.save(db))
    sgxbench("regressions", "--rebuild", "--db", db)
    with Store.open(db) as store:
        assert [part for part in ("claims", "found") if store._label(KEY, part)] == ["found"]


def test_an_unchanged_store_is_not_searched_again(lab, db, findings, monkeypatch, tmp_path):
    lab.add(steps={30: 1.1})
    first = findings(50)
    monkeypatch.setattr("sgxbench.analysis.changes._search.search", lambda *_: 1 / 0)
    assert findings(50) == first
    assert named(shutil.copy(db, tmp_path / "copy.db"), first[0].id) == first[0]
    with pytest.raises(ZeroDivisionError):
        findings(51)
