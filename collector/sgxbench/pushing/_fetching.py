"""Brings home what operators have said on the dashboard, so that a host's own alarms heed it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import RootModel

from sgxbench.errors import UsageError, WorkError
from sgxbench.formats._jsonl import _CurationDocument, _RulingDocument
from sgxbench.pushing.client import Client, _NotFoundError
from sgxbench.records import Triage, _Curation
from sgxbench.store import Store

_Record = TypeVar("_Record", Triage, _Curation)


class _ListedCuration(_CurationDocument, extra="ignore"):
    pass


class _ListedRuling(_RulingDocument, extra="ignore"):
    pass


def fetch_records(
    store: Store, client: Client, hosts: Collection[str], tell: Callable[[str], None]
) -> tuple[int, int]:
    """How many rulings and how many records of curation were new to the store.

    What cannot be read or kept gives a warning, since the runs must still be sent.
    """
    # A dashboard that has not heard of a rename knows each run by the name that it came under.
    recorded = {name for host in hosts for name in store._recorded_names(host)}
    names = sorted({*hosts, *recorded})

    def fetched(
        route: str,
        read: Callable[[dict[str, Any]], _Record],
        lacks: Callable[[_Record], bool],
        add: Callable[[Sequence[_Record]], int],
    ) -> int:
        items = []
        records: list[_Record] = []
        with suppress(_NotFoundError):
            items = [
                i for name in names for i in client.items(route, name, RootModel[dict[str, Any]])
            ]
        for item in items:
            with suppress(ValueError, UsageError):
                records.append(read(item.root))
        if len(records) < len(items):
            tell(f"warning: some of the dashboard's {route} cannot be read here: upgrade sgxbench")
        try:
            new = [each for each in records if lacks(each)]
            return add(new) if new else 0
        except (UsageError, WorkError) as error:
            tell(f"warning: the dashboard's {route} cannot be kept here: {error}")
            return 0

    def lacks_ruling(ruling: Triage) -> bool:
        # One on a host that ours has joined would pass for our own once they are parted again.
        return ruling.series.host in recorded and ruling not in rulings

    known, rulings = {*store._curated().records}, {*store._as_recorded(store.triage())}
    curation = fetched("curation", _curation, lambda each: each not in known, store._add_curation)
    return fetched("triage", _ruling, lacks_ruling, store.add_triage), curation


def _curation(item: dict[str, Any]) -> _Curation:
    return _ListedCuration.model_validate(item).record()


def _ruling(item: dict[str, Any]) -> Triage:
    return _ListedRuling.model_validate(item).record(Triage, 1)
