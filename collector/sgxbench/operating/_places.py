"""Where a sweep's host runs sgxbench: on itself, or in a container."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from functools import cached_property

from sgxbench.definitions._outside import VARIABLE
from sgxbench.errors import WorkError
from sgxbench.operating import _gate, _images
from sgxbench.operating._suites import PROVISIONED
from sgxbench.operating.remote import RemoteHost, Reply

_OWN_RESULTS = "/var/lib/sgxbench-sweep"
_LIST_SUITES = f"[ ! -d {PROVISIONED} ] || ls {PROVISIONED}"


@dataclass(frozen=True)
class Place:
    host: RemoteHost
    program: tuple[str, ...]
    folder: str
    """For its stores, on the host."""
    seen_as: str
    """The same folder, as the program sees it."""
    suites: tuple[str, ...]
    """Those that provisioning copied to the host."""

    @staticmethod
    def on(host: RemoteHost, image: str | None) -> Place:
        suites = tuple(host.output("sh", "-c", _LIST_SUITES).split())
        if image:
            # The script goes along, so the host needs only Docker. To Ansible it is no template.
            script = f"{{% raw %}}{_gate.SCRIPT.read_text('utf-8')}{{% endraw %}}"
            program = (
                "env",
                f"IMAGE={image}",
                f"OUT={_OWN_RESULTS}",
                "bash",
                "-c",
                script,
                "sgxbench",
            )
            return Place(host, program, _OWN_RESULTS, _images.SEEN_AS, suites)
        if host.read(_images.CHOICE) is None:
            with_suites = ("env", f"{VARIABLE}={PROVISIONED}") if suites else ()
            return Place(host, (*with_suites, "sgxbench"), "/var/tmp", "/var/tmp", suites)
        folder, seen_as = (f"{results}/sweeps" for results in (_images.RESULTS, _images.SEEN_AS))
        return Place(host, (_images.COMMAND,), folder, seen_as, suites)

    @property
    def is_container(self) -> bool:
        return self.folder != self.seen_as

    @cached_property
    def definitions(self) -> dict[str, str]:
        """The text of each of those suites."""
        texts = {name: self.host.read(f"{PROVISIONED}/{name}/suite.toml") for name in self.suites}
        return {name: text.removeprefix("\ufeff") for name, text in texts.items() if text}

    def fresh_store(self) -> tuple[str, str]:
        """Its path on the host, and for the program."""
        name = f"sgxbench-sweep-{uuid.uuid4().hex}.db"
        return f"{self.folder}/{name}", f"{self.seen_as}/{name}"

    def command(self, *words: str) -> Reply:
        return self.host.command(*self.program, *words)

    def output(self, *words: str) -> str:
        if (reply := self.command(*words)).status:
            raise WorkError(f"`sgxbench {words[0]}` failed on {self.host.name}: {reply.err}")
        return reply.out
