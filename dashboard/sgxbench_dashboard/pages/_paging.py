"""Cuts a long list into pages, by the URL's `page`. A static page has the whole list."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

from flask import request

from sgxbench_dashboard.server._site import site

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    rows: Sequence[Item]
    number: int
    count: int

    def link(self, number: int) -> str:
        """The same URL, at another page."""
        kept = [pair for pair in request.args.items(multi=True) if pair[0] != "page"]
        return f"?{urlencode([*kept, ('page', number)])}"


def paged(rows: Sequence[Item], size: int) -> Page[Item]:
    if site().static:
        return Page(rows, 1, 1)
    count = max(-(-len(rows) // size), 1)
    number = min(max(request.args.get("page", 1, type=int), 1), count)
    return Page(rows[(number - 1) * size : number * size], number, count)
