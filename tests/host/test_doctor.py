import json
import os

import pytest
from click.testing import CliRunner

from sgxbench.cli._checking import doctor
from sgxbench.definitions import SETTINGS
from sgxbench.errors import WorkError
from sgxbench.running.drivers import describe


def diagnosis(**env):
    result = CliRunner().invoke(doctor, ["--json"], env=env, catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.stdout)


def test_with_a_driver_plain_can_run_and_the_compiler_is_a_fact():
    try:
        description = describe()
    except WorkError as error:
        pytest.skip(str(error))
    found = diagnosis()
    assert found["settings"]["plain"] == {"available": True, "reason": None}
    assert found["environment"]["compiler"] == description.compiler
    assert set(found["limits"]["cpus"]) == os.sched_getaffinity(0)


def test_without_a_driver_it_still_answers_and_says_why_nothing_runs(tmp_path):
    settings = diagnosis(SGXBENCH_DRIVERS=str(tmp_path))["settings"]
    assert tuple(settings) == SETTINGS
    assert not any(setting["available"] for setting in settings.values())
    assert str(tmp_path) in settings["plain"]["reason"]


def test_the_text_has_every_fact_and_warning_of_the_json():
    found, text = diagnosis(), CliRunner().invoke(doctor).stdout
    facts = {name.partition(".")[0] for name in found["environment"]}
    for expected in (*facts, found["environment"]["cpu"], *found["warnings"]):
        assert expected in text
