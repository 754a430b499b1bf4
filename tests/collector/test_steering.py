"""What steers a run is typed, and stores and exports keep it under its released keys."""

from __future__ import annotations

import pytest

from sgxbench.records import Run, _Steering


def run_with(**details: str) -> Run:
    return Run("uuid", "host", None, "measured", {}, details=details)


def test_fields_are_kept_as_the_released_text_and_read_back_with_their_types() -> None:
    steering = _Steering(
        request={"suites": ["join"]}, sweep="abc", sweep_round=2, sweep_boot_seconds=0.0
    )
    run = run_with(credit="Ours")._steered(steering)
    assert run.details == {
        "credit": "Ours",
        "request": '{"suites":["join"]}',
        "sweep": "abc",
        "sweep_round": "2",
        "sweep_boot_seconds": "0.0",
    }
    assert run_with(**run.details).steering == steering


@pytest.mark.parametrize(
    "text", ["", "soon", "[1]", "null", "{", pytest.param("[" * 5000, id="deep")]
)
def test_a_detail_of_another_type_steers_nothing_and_is_not_lost(text: str) -> None:
    run = run_with(request=text, resources=text, sweep_round=text, sweep_boot_seconds=text)
    assert run.steering == _Steering()
    assert run._steered(_Steering(replaced_by="later")).details["request"] == text
