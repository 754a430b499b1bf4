"""Sends each target the events that it has not had.

Nothing is queued: an event that was not delivered is simply still new at the next look. So it
outlives a restart, has its latest numbers, and is dropped if it has been ruled on meanwhile.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from sgxbench.errors import UsageError, WorkError, _refusing
from sgxbench.pushing.client import _checked
from sgxbench.quantities import counted
from sgxbench.services._lab import Lab
from sgxbench.services._messages.events import NEWS, Event, events_of
from sgxbench.services._messages.targets import Target
from sgxbench.services._messages.wording import SMOKE, Message, one_line
from sgxbench.store import Store
from sgxbench.store import _messages as record

TEST = Message("sgxbench: a test message", ("Messages from this lab will arrive here.",), "info")

_MOST_NEW, _MOST_OLD, _LISTED = 10, 2, 10
"""More events than this at one look become one message, which lists some."""
_HELD = timedelta(minutes=5)
"""A sender that has not reported by then has died."""
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=1)


def clock() -> datetime:
    return datetime.now(timezone.utc)


def dashboard_url() -> str | None:
    url = os.environ.get("SGXBENCH_URL", "").strip()
    if any(mark in url for mark in "@?#"):
        raise UsageError("SGXBENCH_URL is in every message, so it may hold no user or query")
    with _refusing("SGXBENCH_URL: "):
        return _checked(url)[0] if url else None


@dataclass(frozen=True)
class Delivery:
    target: str
    message: Message
    failure: str | None = None

    def __str__(self) -> str:
        title = one_line(self.message.title)
        if self.failure:
            return f"not sent to {self.target}, since {self.failure}: {title}"
        return f"sent to {self.target}: {title}"


class Messenger:
    """`url` is the dashboard's, if there is one. Use it from one thread."""

    def __init__(self, targets: Sequence[Target], url: str | None) -> None:
        self._targets, self._url = targets, url
        self._paused: dict[str, tuple[datetime, timedelta]] = {}
        self._unrecorded: list[tuple[str, frozenset[str]]] = []
        """Sent, while the store could not be written."""

    def tell(
        self,
        store: Store,
        lab: Lab,
        faults: Mapping[str, Exception],
        go_on: Callable[[], bool] = lambda: True,
    ) -> Iterable[Delivery]:
        """Tries each message once, and yields how that went. A target that failed gets a pause."""
        now = clock()
        self._record(store)
        events = events_of(store, lab, faults, now)
        for target in self._targets:
            until, pause = self._paused.get(target.name, (now, _FIRST_PAUSE / 2))
            if now < until:
                continue
            self._paused.pop(target.name, None)
            for event in _gathered(_untold(store, target.name, events, learn=True), now):
                if not go_on():
                    return
                if not record.hold(store, target.name, event.keys, clock(), clock() + _HELD):
                    continue
                if (delivery := self._send(target, event.message, store)).failure:
                    longer = min(2 * pause, _LONGEST_PAUSE)
                    self._paused[target.name] = now + longer, longer
                    record.release(store, target.name, event.keys)
                else:
                    self._unrecorded.append((target.name, event.keys))
                    self._record(store)
                yield delivery

    def due(self, store: Store, lab: Lab, faults: Mapping[str, Exception]) -> list[Message]:
        """What `tell` would send to any target, or to a new one if there is none."""
        now, names = clock(), [target.name for target in self._targets] or [""]
        events = events_of(store, lab, faults, now)
        own = (_gathered(_untold(store, name, events, learn=False), now) for name in names)
        return list(dict.fromkeys(event.message for each in own for event in each))

    def test(self) -> list[Delivery]:
        return [self._send(target, TEST, None) for target in self._targets]

    def body(self, message: Message, store: Store | None) -> tuple[list[str], str | None]:
        """Its lines, and its link."""
        lines = list(message.lines)
        if not self._url and message.command and store:
            lines.append(
                shlex.join(["sgxbench", *message.command, f"--db={store.path.absolute()}"])
            )
        return list(map(one_line, lines)), self._url and self._url + message.path

    def _send(self, target: Target, message: Message, store: Store | None) -> Delivery:
        try:
            target.send(one_line(message.title), *self.body(message, store), message.tone)
        except WorkError as error:
            return Delivery(target.name, message, str(error))
        return Delivery(target.name, message)

    def _record(self, store: Store) -> None:
        while self._unrecorded:
            record.mark_sent(store, *self._unrecorded[-1], clock())
            self._unrecorded.pop()


def _keys_of(events: Iterable[Event]) -> frozenset[str]:
    return frozenset[str]().union(*(event.keys for event in events))


def _untold(store: Store, target: str, events: Sequence[Event], learn: bool) -> list[Event]:
    """With `learn`, the further keys that the others have gained count as sent from now on."""
    told = record.told(store, target, _keys_of(events))
    if learn and (gained := _keys_of(each for each in events if each.keys & told) - told):
        record.mark_sent(store, target, gained, clock())
    return [event for event in events if not event.keys & told]


def _gathered(events: Sequence[Event], now: datetime) -> list[Event]:
    old = [event for event in events if event.time <= now - NEWS]
    new = [event for event in events if event.time > now - NEWS]
    if len(old) > _MOST_OLD:
        old = [_digest(old, f"{counted(len(old), 'older finding')} still open", "/findings/")]
    if len(new) > _MOST_NEW:
        new = [_digest(new, f"{len(new)} things happened at once", "/")]
    return [*old, *new]


def _digest(events: Sequence[Event], title: str, path: str) -> Event:
    newest = [event.message for event in reversed(events)]
    smoke = {each: " (smoke runs)" * (SMOKE in each.lines) for each in newest}
    lines = [f"{each.title}{smoke[each]}. {each.lines[0]}" for each in newest[:_LISTED]]
    lines += [f"And {len(events) - _LISTED} more."] * (len(events) > _LISTED)
    message = Message(f"sgxbench: {title}", tuple(lines), "warning", path, ("regressions",))
    return Event(_keys_of(events), events[-1].time, message)
