"""What `push` and the server agree on."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterable
from typing import Any

from sgxbench.errors import UsageError
from sgxbench.formats.jsonl import write_jsonl
from sgxbench.records import RunResults, Triage

MAX_UPLOAD_BYTES = 32 * 2**20
MEDIA_TYPE = "application/x-ndjson"
LARGEST_PAGE = 1000


def own_token() -> str | None:
    token = os.environ.get("SGXBENCH_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError("SGXBENCH_TOKEN must be printable ASCII, since it is sent in a header")
    return token or None


def encoded(runs: Iterable[RunResults] = (), rulings: Iterable[Triage] = ()) -> bytes:
    text = io.StringIO()
    write_jsonl(runs, text, rulings)
    return text.getvalue().encode()


def ruling_document(ruling: Triage) -> dict[str, Any]:
    return dict(json.loads(encoded(rulings=[ruling]))["triage"])
