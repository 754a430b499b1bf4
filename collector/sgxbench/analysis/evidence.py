"""A run's evidence, arranged for reading: proofs by setting, and answers side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sgxbench._settings import setting_named
from sgxbench.records import Evidence, Params


@dataclass(frozen=True)
class SettingProofs:
    setting: str
    cases: tuple[Evidence, ...]
    values: Mapping[str, Mapping[str, int]]
    """For each proof, how many cases gave each of its values."""

    @property
    def varying(self) -> list[str]:
        """The proofs that are not the same in every case."""
        return [name for name, by in self.values.items() if len(self.cases) not in by.values()]


def proofs_by_setting(evidence: Sequence[Evidence]) -> list[SettingProofs]:
    present = {each.case.setting for each in evidence}
    groups = []
    for setting in sorted(present, key=lambda name: (setting_named(name).order, name)):
        cases = tuple(each for each in evidence if each.case.setting == setting)
        values = {
            name: Counter(each.proofs[name] for each in cases if name in each.proofs)
            for name in sorted({name for each in cases for name in each.proofs})
        }
        groups.append(SettingProofs(setting, cases, values))
    return groups


def answers_by_experiment(
    evidence: Sequence[Evidence],
) -> dict[str, dict[tuple[str, Params], dict[str, int]]]:
    """For each experiment, and each of its benchmarks and parameters, every setting's answer."""
    answers: dict[str, dict[tuple[str, Params], dict[str, int]]] = {}
    for each in evidence:
        if each.answer is not None:
            rows = answers.setdefault(each.case.experiment, {})
            row = rows.setdefault((each.case.benchmark, each.case.params), {})
            row[each.case.setting] = each.answer
    return answers
