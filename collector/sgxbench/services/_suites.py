"""The one catalogue by which a store is shown."""

from __future__ import annotations

from functools import cached_property

from sgxbench._telling import say
from sgxbench.definitions import Catalogue
from sgxbench.definitions._carried import PREFIX, complaints, with_carried
from sgxbench.definitions.catalogue import _configured
from sgxbench.definitions.config import Config
from sgxbench.store import Store
from sgxbench.store._analyses import Key


class Suites:
    """The shipped suites, the configured ones, and of any other the newest that a run carries.

    Threads may share it. It gives the same object until a carried definition changes.
    """

    def __init__(self, config: Config, base: Catalogue | None = None) -> None:
        self._config, self._base = config, base
        self._hosts: dict[Key, tuple[str, list[tuple[str, str, str]]]] = {}

    @cached_property
    def base(self) -> Catalogue:
        return self._base or _configured(self._config)

    def of(self, store: Store) -> Catalogue:
        found = []
        with store._snapshot():
            for key, stamp in store._stamps().items():
                held = self._hosts.get(key)
                if not held or held[0] != stamp.runs:
                    held = self._hosts[key] = stamp.runs, store._newest_details(key, PREFIX)
                found += held[1]
        newest, configured = dict[str, str](), self.base._outside_names
        for _, detail, text in sorted(found, reverse=True):
            if (name := detail.removeprefix(PREFIX)) not in configured:
                newest.setdefault(name, text)
        return with_carried(self.base, tuple(newest.items()))

    def told(self, store: Store) -> Catalogue:
        """As `of`, with a warning for each suite that is left out."""
        for complaint in complaints(catalogue := self.of(store)):
            say(f"warning: {complaint}")
        return catalogue
