"""Dates and times as programs and spreadsheets write them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from typing import Literal

from sgxbench.records import Run

DateOrder = Literal["dmy", "mdy"]

NO_ZONE = "A time with no zone was read as UTC."

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_CLOCK = (
    r"(?:(?:t|,? |-)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>[0-5]\d)?)?)?"
)
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)[- ](?P<month>{_MONTH})[- ](?P<year>\d{{4}}|\d\d)",
    rf"(?P<month>{_MONTH}) (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
_EXPECTED = "a time such as 2025-03-04T02:00:00+01:00"


def parse_time(text: str, order: DateOrder | None = None) -> tuple[datetime, bool]:
    """The time in UTC, and whether it had a zone. A ValueError says what was expected."""
    text = " ".join(text.lower().split())
    match = next(filter(None, (re.fullmatch(d + _CLOCK, text, re.ASCII) for d in _DATES)), None)
    if match is None:
        raise ValueError(_EXPECTED)
    parts = match.groupdict("")
    if "first" in parts:
        parts["day"], parts["month"] = _day_and_month(parts, order)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = timedelta(hours=int(parts["hours"] or 0), minutes=int(parts["minutes"] or 0))
    month = parts["month"]
    try:
        time = datetime(
            int(parts["year"]) + 2000 * (len(parts["year"]) == 2),
            int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1,
            int(parts["day"]),
            hour,
            int(parts["minute"] or 0),
            int(parts["second"] or 0),
            int(parts["part"][:6].ljust(6, "0")),
            timezone(-offset if parts["sign"] == "-" else offset),
        ).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise ValueError(_EXPECTED) from None
    if not 1970 <= time.year < 3000:
        raise ValueError("a year from 1970 to 2999")
    return time, bool(parts["zone"] or parts["sign"])


def _future_notices(run: Run) -> list[str]:
    """No refusal, since a store's own export must come back. A day allows for a missing zone."""
    if run.time is None or run.time < datetime.now(timezone.utc) + timedelta(days=1):
        return []
    return [
        f"A run of {run.host!r} is dated in the future, in {run.time:%B %Y}, and will count as "
        "later than every run until then. Check the date, and that host's clock."
    ]


def _day_and_month(parts: dict[str, str], order: DateOrder | None) -> tuple[str, str]:
    first, second = int(parts["first"]), int(parts["next"])
    # With a short year, 25/03/04 could also start with the year.
    if order is None and (len(parts["year"]) == 2 or (first != second and max(first, second) < 13)):
        raise ValueError(
            "the year first, or else --date-order dmy or --date-order mdy to tell an import "
            "which is the day"
        )
    day_first = order == "dmy" if order else first > 12
    return (str(first), str(second)) if day_first else (str(second), str(first))
