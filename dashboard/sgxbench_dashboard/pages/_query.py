"""The values in a page's address, checked before the page is made.

A bad one is taken out, and put in `g.refused`. The page then comes with the status 400, with its
form, and with a notice that quotes the value. A download is not sent at all.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, get_args

from flask import Response, g, render_template, request
from werkzeug.datastructures import ImmutableMultiDict

from sgxbench.analysis._history import suite_of
from sgxbench.analysis.changes._change import ChangeKind
from sgxbench.analysis.changes.environments import Cause
from sgxbench.errors import UsageError
from sgxbench.records import RunStatus, Series
from sgxbench.services._comparing import parse_tolerance
from sgxbench.services._lab import _name
from sgxbench_dashboard.pages.findings import _STATUSES
from sgxbench_dashboard.server._site import _store, lab

_Check = Callable[[str], str]
"""Gives a value in the spelling that the pages know, or raises a UsageError that quotes it."""
_MOST_LISTED = 12


class Refusal(NamedTuple):
    name: str
    typed: str
    why: str


def refuse(name: str, typed: str, why: str) -> None:
    """For what only the page itself can tell."""
    g.setdefault("refused", []).append(Refusal(name, typed, why))


def _among(text: str, options: Iterable[str]) -> str:
    known = sorted(set(options))
    alike = [each for each in known if each.casefold() == text.strip().casefold()]
    if text in known or len(alike) == 1:
        return text if text in known else alike[0]
    if 0 < len(known) <= _MOST_LISTED:
        raise UsageError(f"{text!r:.80} is not one of {', '.join(known)}")
    raise UsageError(f"{text!r:.80} is not in the store")


def _one_of(*options: str) -> _Check:
    return lambda text: _among(text, options)


def _of_a_series(*parts: Callable[[Series], str]) -> _Check:
    return lambda text: _among(text, (part(s) for s in lab().series.values() for part in parts))


def _whole_number(text: str) -> str:
    if not re.fullmatch("[0-9]{1,9}", text.strip()) or not int(text):
        raise UsageError(f"{text!r:.80} is not a whole number from 1")
    return str(int(text))


def _tolerance(text: str) -> str:
    parse_tolerance(text)
    return text


def _host(text: str) -> str:
    """The pages go by ids, but a name will do. So will either from before a rename."""
    origins = lab().origins
    if text in origins:
        return text
    curated = _store()._curated()
    for old, new in curated.former_hosts.items():
        for each in origins.values():
            if each.host == new and _name(old, each.source) == text:
                return each.id
    name = _among(curated.host(text.strip()), (each.host for each in origins.values()))
    own = [each.id for each in origins.values() if each.host == name]
    if len(own) > 1:
        raise UsageError(f"{text!r:.80} has runs from several sources: choose one from the list")
    return own[0]


def _stored(text: str, known: Iterable[str]) -> str:
    if text not in known:
        raise UsageError(f"{text!r:.80} is not in the store")
    return text


_CASES: dict[str, _Check] = {
    "benchmark": _of_a_series(lambda series: series.case.benchmark, suite_of),
    "setting": _of_a_series(lambda series: series.case.setting),
}
_TERMS: dict[str, _Check] = {"tolerance": _tolerance, "headline": _one_of("true", "false")}
_LISTS: dict[str, _Check] = {"page": _whole_number, "host": _host}
_CHECKS: dict[str, dict[str, _Check]] = {
    "series": {
        **_LISTS,
        **_CASES,
        "metric": _of_a_series(lambda series: series.metric),
        "changed": _one_of("yes", "no"),
    },
    "compare": {
        **_LISTS,
        **_CASES,
        **_TERMS,
        "pair": _whole_number,
        "meeting": lambda text: text if text == "all" else _stored(text, lab().runs),
    },
    "microcode": {"host": _host, **_TERMS},
    "findings": {
        **_LISTS,
        "status": _one_of(*_STATUSES),
        "cause": _one_of(*get_args(Cause)),
        "kind": _one_of(*get_args(ChangeKind)),
    },
    "runs": {
        **_LISTS,
        "status": _one_of(*get_args(RunStatus), "excluded"),
        "tag": lambda text: _among(text, (run.tag or "none" for run in lab().runs.values())),
    },
}
"""By blueprint, and by the name in the address."""


def check_query() -> tuple[str, int] | None:
    if request.method == "POST" or not (checks := _CHECKS.get(request.blueprint or "")):
        return None
    kept, is_page = [], request.path.endswith("/")
    if not is_page:
        checks = {name: check for name, check in checks.items() if name != "page"}
    for name, text in request.args.items(multi=True):
        try:
            kept.append((name, text.strip() and checks.get(name, str)(text)))
        except UsageError as error:
            refuse(name, text, str(error))
    request.args = ImmutableMultiDict(kept)
    if g.get("refused") and not is_page:
        return render_template("refused.html"), 400
    return None


def mark_refusal(response: Response) -> Response:
    if g.get("refused") and response.status_code == 200:
        response.status_code = 400
    return response
