"""Where messages go, through Apprise. A URL is a secret, so nothing here ever quotes one."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sgxbench.errors import UsageError, WorkError
from sgxbench.services._messages.wording import Tone

if TYPE_CHECKING:
    from apprise import NotifyBase

VARIABLE = "SGXBENCH_NOTIFY"
_PATIENCE_SECONDS = 30
# Teams reads a title as Markdown, and Apprise escapes only the body.
_NO_MARKUP = str.maketrans("<>[]*`", "‹›⟦⟧∗ˋ")  # noqa: RUF001


@dataclass(frozen=True)
class Target:
    name: str
    """Such as `slack`, or `slack 2` for the second. It stays when a secret is changed."""
    _service: NotifyBase = field(repr=False)

    def send(self, title: str, lines: Sequence[str], link: str | None, tone: Tone) -> None:
        """Apprise escapes text for each service. As text, a link would not work in Markdown."""
        from apprise import Apprise
        from apprise.conversion import text_to_markdown

        if self._service.resolve_format("text") == "markdown":
            escaped: Callable[[str], str] = text_to_markdown
            own = [f"[{escaped(link)}]({link})"] if link else []
            body, form = "\n\n".join([*map(escaped, lines), *own]), "markdown"
        else:
            body, form = "\n".join(filter(None, [*lines, link])), "text"
        result = Apprise(self._service).notify(
            body, title.translate(_NO_MARKUP), tone, form, timeout=_PATIENCE_SECONDS
        )
        if not result:
            raise WorkError(_cause(" ".join(entry.message for entry in result.logs())))


def _cause(log: str) -> str:
    """Apprise's own words may hold a part of the URL."""
    if status := re.search(r"error=([1-5]\d\d)\b", log):
        return f"it answered with the HTTP status {status[1]}"
    return "it cannot be reached, or refused the message"


def configured_targets() -> list[Target]:
    """Apprise is loaded only if there are any."""
    if not (urls := os.environ.get(VARIABLE, "").split()):
        return []
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").propagate = False
    # With no image, a reader's chat program fetches nothing from a third party.
    asset = AppriseAsset(app_id="sgxbench", app_desc="sgxbench", app_url="", image_url_mask="")
    targets: list[Target] = []
    seen: Counter[str] = Counter()
    for place, url in enumerate(urls, 1):
        services = Apprise(asset=asset)
        if not services.add(url.rstrip(",")):
            plain = url.lower().startswith(("http://", "https://"))
            hint = "a webhook is jsons://HOST/PATH" if plain else "check its spelling and parts"
            raise UsageError(
                f"URL {place} of {VARIABLE} is none that Apprise can send to, and is not quoted "
                f"since it may hold a secret: {hint}. docs/lab/messages.md has examples"
            )
        for service in services:
            # The service's own name is translated for the locale.
            kind = type(service).__name__.removeprefix("Notify").lower()
            seen[kind] += 1
            targets.append(Target(f"{kind} {seen[kind]}" if seen[kind] > 1 else kind, service))
    return targets
