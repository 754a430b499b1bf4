"""What each target has been told. A sender holds an event while it sends, so no other one does."""

from __future__ import annotations

import json
from collections.abc import Collection
from datetime import datetime

from sgxbench.store.store import Store
from sgxbench.store.writing import _time

_OWN = "target = ? AND key IN (SELECT value FROM json_each(?))"


def told(store: Store, target: str, keys: Collection[str]) -> set[str]:
    """Those of the keys that were sent."""
    query = f"SELECT key FROM messages WHERE {_OWN} AND sent IS NOT NULL"
    with store._snapshot():
        return {key for (key,) in store._connection.execute(query, (target, json.dumps([*keys])))}


def hold(store: Store, target: str, keys: Collection[str], now: datetime, until: datetime) -> bool:
    """False if any of them is sent, or held by another sender."""
    query = f"SELECT 1 FROM messages WHERE {_OWN} AND (sent IS NOT NULL OR held_until > ?)"
    with store._snapshot(write=True):
        if store._connection.execute(query, (target, json.dumps([*keys]), _time(now))).fetchone():
            return False
        rows = [(key, target, _time(until)) for key in keys]
        store._connection.executemany(
            "INSERT OR REPLACE INTO messages VALUES (?, ?, NULL, ?)", rows
        )
        return True


def release(store: Store, target: str, keys: Collection[str]) -> None:
    query = f"DELETE FROM messages WHERE {_OWN} AND sent IS NULL"
    with store._snapshot(write=True):
        store._connection.execute(query, (target, json.dumps([*keys])))


def mark_sent(store: Store, target: str, keys: Collection[str], now: datetime) -> None:
    rows = [(key, target, _time(now)) for key in keys]
    with store._snapshot(write=True):
        store._connection.executemany(
            "INSERT OR REPLACE INTO messages VALUES (?, ?, ?, NULL)", rows
        )
