"""The SQLite store: the only place with SQL."""

from sgxbench.store.store import Store

__all__ = ["Store"]
