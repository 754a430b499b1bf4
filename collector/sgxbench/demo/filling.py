"""Writes the demo's store, and never over anything else."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from sgxbench.demo._lab import DemoLab, is_demo
from sgxbench.errors import UsageError, WorkError
from sgxbench.store import Store


def fill(path: Path, lab: DemoLab) -> None:
    """An earlier demo is replaced only once the new one is whole."""
    _require_replaceable(path)
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".demo-", dir=real.parent) as folder:
        draft = Path(folder) / real.name
        with Store.open(draft, create=True) as store:
            store.add_all(lab.runs())
            store.add_triage(lab.triage())
        # Results may have arrived meanwhile.
        _require_replaceable(path)
        draft.replace(real)


def _require_replaceable(path: Path) -> None:
    if not Store.exists(path):
        return
    with Store.open(path, create=True) as store:
        other = next((run for run in store._every_run() if not is_demo(run)), None)
    if other:
        raise UsageError(
            f"{str(path)!r} holds results that are not the demo's ({other.source}, of "
            f"{other.host!r}), and was left as it is: name another file with --db"
        )
    # The log outlives our connection only if there is another, and would corrupt a new file.
    if Path(f"{path.resolve()}-wal").exists():
        raise WorkError(f"another program has {str(path)!r} open: close it, and try again")
