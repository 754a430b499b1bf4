"""What is found in a history, and what is blamed for it."""

from uuid import UUID

import numpy as np
import pytest


def night(change):
    return UUID(change.run).int


@pytest.mark.parametrize(("unit", "direction"), [("s", "regression"), ("B/s", "improvement")])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_step_has_its_size_first_run_and_direction(lab, changes, unit, direction, noise):
    lab.add(steps={40: 1.1}, noise=noise, unit=unit)

    [found] = changes()
    assert (night(found), found.direction, found.cause) == (40, direction, "unexplained")
    assert found.change == pytest.approx(0.1, abs=noise + 1e-9)
    assert found.interval[0] < found.change < found.interval[1] < found.interval[0] + 0.015


def test_several_changes_and_a_rollback(lab, changes):
    lab.add(steps={10: 1.2, 30: 1.1, 34: 1 / 1.1, 50: 0.9})
    assert [(night(c), round(c.change, 1)) for c in changes()] == [
        (10, 0.2), (30, 0.1), (34, -0.1), (50, -0.1),
    ]  # fmt: skip


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("factor", [0.7, 1.05, 1.3])
@pytest.mark.parametrize(
    ("odd", "release"), [(0, 1), (30, 30), (59, 59), (58, 58), (59, 58), (57, 57)]
)
def test_one_odd_night_is_no_change_even_at_a_release(lab, changes, odd, release, factor, noise):
    lab.change(release, microcode="0xd0003a5")
    values = lab.add(noise=noise)
    values[release : release + 3] = 100  # So that the odd night has no help from chance.
    values[odd] *= factor
    assert changes() == []


def test_a_coarse_clock_that_mostly_repeats_itself_is_no_change(lab, changes):
    for name in range(20):
        lab.add(str(name), noise=0)[lab.random.random(60) < 0.2] += 1
    assert changes() == []


def test_a_last_digit_that_mostly_repeats_itself_hides_no_step_in_a_short_history(lab, changes):
    lab.change(4, microcode="0xd0003a5")
    for pattern in range(256):
        values = lab.add(str(pattern), steps={4: 1.3}, noise=0)
        values[:8] += [0.002 * int(digit) for digit in f"{pattern:08b}"]
    assert [(night(c), round(c.change, 3)) for c in changes(8)] == [(4, 0.3)] * 256


def test_two_nights_are_enough_after_a_release_only(lab, changes):
    lab.change(58, microcode="0xd0003a5")
    lab.add("blamed", steps={58: 1.2})
    lab.add("blip", steps={20: 1.2, 22: 1 / 1.2})
    assert [(c.series.case.benchmark, c.cause) for c in changes()] == [("blamed", "microcode")]


@pytest.mark.parametrize("offset", [-2, -1, 1, 2, 5])
def test_a_release_is_blamed_only_at_its_own_boundary(lab, changes, offset):
    lab.change(30, microcode="0xd0003a5")
    for name in range(30):
        lab.add(str(name), steps={30: 1.1})
    lab.add("late", steps={30 + offset: 1.1})

    [late] = [c for c in changes() if c.series.case.benchmark == "late"]
    assert (night(late), late.cause, late.changed) == (30 + offset, "unexplained", {})


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"microcode": "0xD0003A5"}, "microcode"),
        ({"microcode": "0xd0003a5", "kernel": "unknown", "bios": "first told"}, "microcode"),
        ({"microcode": "0xd0003a5", "kernel": "6.8"}, "confounded"),
        ({"microcode": "0x0D000390", "kernel": "6.8"}, "environment"),
        ({"microcode": str(0xD000390)}, "unexplained"),
    ],
)
def test_the_cause(lab, findings, facts, cause):
    lab.change(30, **facts)
    lab.add(steps={30: 1.1})

    [finding] = findings()
    assert finding.cause == finding.entries[0].change.cause == cause
    if cause == "microcode":
        assert finding.changed == {"microcode": ("0xd000390", "0xd0003a5")}
        assert (finding.release.name, finding.release.advisories[0]) == (
            "20230808",
            "INTEL-SA-00828",
        )


def test_many_small_steps_soon_after_a_release_are_not_blamed_on_it(lab, changes):
    lab.change(30, microcode="0xd0003a5")
    for name in range(30):
        lab.add(str(name), steps={33: 1.03}, noise=0.017)
    found = changes()
    assert {change.cause for change in found} == {"unexplained"}
    # One series drew 98.7 on that night, which is clearly still its old level.
    assert {c.series.case.benchmark: night(c) for c in found if night(c) != 33} == {"9": 34}


def test_one_release_is_one_finding_even_for_a_series_with_a_gap(lab, findings):
    lab.change(30, microcode="0xdeadbee")
    lab.add("a", steps={30: 1.1})
    lab.add("b", steps={30: 1.2})[25:36] = np.nan

    [finding] = findings()
    assert [night(entry.change) for entry in finding.entries] == [36, 30]
    assert (finding.release, finding.why) == (None, "microcode 0xd000390 → 0xdeadbee")


def test_plain_gives_the_scope(lab, changes):
    for name, plain in (("enclave", 1), ("all", 1.1)):
        lab.add(name, "sgx", {30: 1.1})
        lab.add(name, "plain", {30: plain})
    lab.add("alone", "sgx", {30: 1.1})
    lab.add("noisy", "sgx", {30: 1.03}, noise=0.001)
    lab.add("noisy", "plain", noise=0.3)

    assert {(c.series.case.benchmark, c.series.case.setting): c.scope for c in changes()} == {
        ("enclave", "sgx"): "enclave-only",
        ("all", "sgx"): "all-settings",
        ("all", "plain"): "all-settings",
        ("alone", "sgx"): "unknown",
        ("noisy", "sgx"): "unknown",
    }


@pytest.mark.parametrize("control", [True, False])
def test_plain_uncovers_a_step_under_noise_that_a_night_shares(lab, changes, control):
    luck = np.exp(lab.random.normal(0, 0.05, 60))
    luck[:30] /= np.exp(np.log(luck[:30]).mean())
    luck[30:] /= np.exp(np.log(luck[30:]).mean())
    lab.add(steps={30: 1.03}, noise=0.003)[:] *= luck
    if control:
        lab.add(setting="plain", noise=0.003)[:] *= luck
    assert [(night(c), c.scope) for c in changes()] == [(30, "enclave-only")] * control


def test_a_quiet_host_with_shared_noise_and_a_slow_night_has_no_finding(lab, changes):
    lab.change(30, microcode="0xd0003a5")
    luck = np.exp(lab.random.normal(0, 0.01, 60))
    luck[45] = 1.3
    for name in range(100):
        lab.add(str(name), noise=0.015)[:] *= luck
    assert changes() == []


def test_tagged_runs_stay_out(lab, changes):
    lab.tags = dict.fromkeys(range(20, 30), "sweep")
    lab.add(steps={20: 2, 30: 0.5})
    assert changes() == []


def test_a_count_may_rise_from_zero(lab, changes):
    lab.add(noise=0, unit="exits")[:30] = 0
    [found] = changes()
    assert (found.before, found.after, found.change, found.direction) == (
        0,
        100,
        None,
        "regression",
    )


def restless(lab):
    """A fifth of the series are 7 standard deviations off for three nights, twice."""
    for name in range(40):
        values = lab.add(str(name))
        if name < 8:
            values[20:23] *= 1.06
        if 5 <= name < 9:
            values[57:] *= 1.06


@pytest.mark.parametrize("release", [20, 57])
def test_a_spell_of_a_restless_host_is_not_blamed_on_a_release(lab, changes, release):
    lab.change(release, microcode="0xd0003a5")
    restless(lab)
    assert [change for change in changes() if change.revisions] == []


def test_a_step_that_lasts_is_blamed_on_a_restless_host_too(lab, changes):
    lab.change(40, microcode="0xd0003a5")
    restless(lab)
    lab.add("slowed", steps={40: 1.04})
    assert [c.series.case.benchmark for c in changes() if c.revisions] == ["slowed"]


def test_the_luck_of_a_very_noisy_host_is_not_blamed_on_a_release(lab, changes):
    lab.change(57, microcode="0xd0003a5")
    for name in range(5):
        values = lab.add(str(name), noise=0.1)
    values[57:] = 128
    assert changes() == []
