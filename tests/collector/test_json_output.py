import json
import math
from datetime import datetime, timezone

from click.testing import CliRunner

from sgxbench.cli._checking import doctor
from sgxbench.cli.tables import _print_json
from sgxbench.records import Params
from sgxbench.services._documents.common import CaseKeys, Moment

NOT_UTF_8 = "é\udcff"


class Timed(CaseKeys):
    time: Moment
    ratio: float


def test_text_that_is_not_utf_8_changes_nothing_else_in_a_document(capsys):
    def printed(text):
        keys = dict.fromkeys(("experiment", "benchmark", "setting", "metric", "unit"), text)
        time = datetime(2026, 1, 2, tzinfo=timezone.utc)
        _print_json([Timed(**keys, params=Params({"file": text}), time=time, ratio=math.inf)])
        return capsys.readouterr().out

    assert printed(NOT_UTF_8) == printed("TEXT").replace("TEXT", r"\u00e9\udcff")


def test_doctor_gives_a_host_name_that_is_not_utf_8(monkeypatch):
    monkeypatch.setattr("platform.node", lambda: NOT_UTF_8)
    assert json.loads(CliRunner().invoke(doctor, ["--json"]).stdout)["host"] == NOT_UTF_8
