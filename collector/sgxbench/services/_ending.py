"""What an evaluator needs to hear when `make artifact` ends."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from sgxbench._settings import setting_named
from sgxbench.analysis.claimed_cases import _OUT_OF_TIME
from sgxbench.analysis.claims import Judgement
from sgxbench.analysis.verdicts import verdict_on
from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError
from sgxbench.records import Run
from sgxbench.running.planning._preparation import with_twin
from sgxbench.services._claims import judged_hosts, with_models
from sgxbench.store import Store


@dataclass(frozen=True)
class Ending:
    run: Run
    """The host's newest."""
    judgements: list[Judgement]
    authors: list[Judgement]
    """On a paper's own files, of that paper's claims. Empty if the store has none."""
    failed_cases: int
    left_out: list[str]
    """The experiments of which the run had no time for a single sample."""

    @property
    def tested(self) -> list[Judgement]:
        return [each for each in self.judgements if each.estimate]

    @property
    def obstacles(self) -> list[tuple[str, int]]:
        """Why claims were not tested, the commonest reason first."""
        return Counter(self._obstacle(j) for j in self.judgements if not j.estimate).most_common()

    @property
    def wants_time(self) -> bool:
        """Whether more blocks could decide another claim."""
        estimates = ((each.claim, each.estimate) for each in self.judgements if each.estimate)
        wide = any(verdict_on(*each)[0] == "inconclusive" for each in estimates)
        return wide or _OUT_OF_TIME in dict(self.obstacles)

    def _obstacle(self, judgement: Judgement) -> str:
        # Such a claim may lack memory or a node as well, but that would not help it.
        on_sgx = any(setting_named(name).on_sgx for name in judgement.claim.settings)
        if on_sgx and self.run.environment.get("sgx") == "no":
            return "this host has no SGX"
        reason = re.sub(r"^skipped in [\w-]+: ", "", judgement.reason)
        if reason.endswith("use the profile claims"):
            return "the sizes were too small"
        return re.sub(r"^it needs .* of memory.*", "there is too little memory", reason)


def ending(store: Store, catalogue: Catalogue, host: str) -> Ending:
    """It has the verdicts that `claims` and the report have."""
    host = store._host_named(host)
    if not (runs := [r for r in store.runs() if r.host == host and r.steering.request is not None]):
        raise UsageError(f"{str(store.path)!r} holds no run of {host!r}: use `make artifact`")
    groups = list(with_models(judged_hosts(store, catalogue), catalogue))
    run = runs[-1]
    own = next(
        g for g in groups if any((j.run.host, j.run.source) == (host, run.source) for j in g)
    )
    authors = [j for group in groups for j in group if j.run.steering.paper == j.claim.paper]
    stored = with_twin(store, run)
    gaps = [gap for each in stored for gap in each.gaps]
    begun = {samples.series.case.experiment for each in stored for samples in each.samples}
    late = {gap.case.experiment for gap in gaps if gap.reason == _OUT_OF_TIME}
    return Ending(run, own, authors, sum(g.kind == "failed" for g in gaps), sorted(late - begun))
