"""The container in which this host measures a night, and the scratch stores that it leaves."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sgxbench._telling import say
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.formats.readers import read_file
from sgxbench.formats.source import Options
from sgxbench.host.environment import _is_rehearsal
from sgxbench.host.sysfs import read_fields
from sgxbench.operating import _gate, _images
from sgxbench.records import RunResults

_NIGHTS = "nights"


@dataclass(frozen=True)
class Container:
    results: Path
    """The host's folder that the container sees."""
    image: str | None = None
    """None is the one that provisioning chose, behind its gate."""
    config: Path | None = None
    """The caller's, which that gate does not take."""

    @staticmethod
    def chosen(image: str | None, db: Path, config: Path | None) -> Container | None:
        """None if the host itself measures."""
        choice = read_fields(Path(_images.CHOICE), "=")
        if choice and image in (None, choice.get("IMAGE"), choice.get("CHOSEN_AS")):
            return Container(Path(_images.RESULTS))
        return Container(Path(f"{db.absolute()}.scratch"), image, config) if image else None

    def facts(self) -> dict[str, str]:
        """Those that a run would record."""
        report = self.output("doctor", "--json")
        try:
            diagnosis = json.loads(report)
            facts = dict(diagnosis["environment"])
        except (ValueError, LookupError, TypeError):
            raise WorkError(f"the image's `doctor` printed {report[:80]!r}") from None
        if _is_rehearsal() and not diagnosis.get("rehearsal"):
            raise UsageError(_images.TOO_OLD_TO_REHEARSE)
        return facts

    @contextmanager
    def scratch_stores(self, db: Path) -> Iterator[tuple[Path, list[Path]]]:
        """A new one for that lasting store, and those that its earlier nights left."""
        import fcntl  # Windows has none, and can still list the commands.

        folder = self.results / _NIGHTS
        folder.mkdir(parents=True, exist_ok=True)
        held = os.open(folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("another night is under way on this host: waiting for it")
                fcntl.flock(held, fcntl.LOCK_EX)
            owner = hashlib.sha256(bytes(db.resolve())).hexdigest()[:12]
            yield folder / f"{owner}-{uuid.uuid4().hex}.db", sorted(folder.glob(f"{owner}-*.db"))
        finally:
            os.close(held)

    def measure(self, scratch: Path, *words: str) -> None:
        """`sgxbench run`, with its progress."""
        self._call(["run", self._db(scratch), *words], lambda _: None, aloud=True)

    @contextmanager
    def emptied(self, scratch: Path) -> Iterator[list[RunResults]]:
        """Its modelled twin, if any, and its run. The store goes once the caller has kept them.

        They come by way of an export, so the image's schema need not be the host's.
        """
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            self._call(["export", self._db(scratch)], file.write)
            file.flush()
            runs = (
                read_file(Path(file.name), load_catalogue(), Options()).runs if file.tell() else ()
            )
        runs = tuple(sorted(runs, key=lambda each: "beside" not in each.run.details))
        yield _images.with_image(runs, lambda: self.output("--describe"))
        for suffix in ("", "-wal", "-shm"):
            Path(f"{scratch}{suffix}").unlink(missing_ok=True)

    def output(self, *words: str) -> str:
        out = bytearray()
        self._call(list(words), out.extend)
        return out.decode(errors="replace")

    def _db(self, scratch: Path) -> str:
        return f"--db={_images.SEEN_AS}/{_NIGHTS}/{scratch.name}"

    def _call(self, words: list[str], out: _gate.Sink, aloud: bool = False) -> None:
        said = bytearray()

        def err(data: bytes) -> None:
            said.extend(data)
            if aloud:
                with suppress(OSError):
                    print(data.decode(errors="replace"), end="", file=sys.stderr, flush=True)

        with self._link() as link:
            status = _gate.call(link, words, out, err)
        if not status:
            return
        _, own, why = f"\n{said.decode(errors='replace')}".rpartition("\nsgxbench: ")
        why = why.strip() if own else f"the container's status was {status}: {why.strip()[-500:]}"
        if self.image and status == _gate.NOT_STARTED:
            raise UsageError(
                f"cannot start the image {self.image!r}, since {why}\n--image needs the right to "
                "use Docker, which the runner's user does not have. To choose a lab host's image, "
                "set sgxbench_image and provision it"
            )
        raise (UsageError if status == 2 else WorkError)(why)

    @contextmanager
    def _link(self) -> Iterator[socket.socket]:
        if self.image is None:
            try:
                link = _gate.connect()
            except OSError as error:
                raise WorkError(str(error)) from None
            yield link
            return
        # A gate of its own outlives this process, and so stops the container even after a kill.
        ours, theirs = socket.socketpair()
        settings = {"IMAGE": self.image, "OUT": str(self.results)}
        if self.config:
            settings["SGXBENCH_CONFIG"] = str(self.config)
        command = [sys.executable, "-IS", _gate.__file__, "--serve"]
        with theirs:
            gate = subprocess.Popen(
                command, stdin=theirs.fileno(), env=os.environ | settings, start_new_session=True
            )
        with gate, ours:
            yield ours
