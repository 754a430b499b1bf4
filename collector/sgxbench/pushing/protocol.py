"""What `push` and the server agree on."""

from __future__ import annotations

import os

from sgxbench.errors import UsageError

MAX_UPLOAD_BYTES = 32 * 2**20
MEDIA_TYPE = "application/x-ndjson"
LARGEST_PAGE = 1000
_MORE = "Sgxbench-More"
"""A header that says that another upload follows, so that analysis can wait for that."""


def own_token() -> str | None:
    token = os.environ.get("SGXBENCH_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError("SGXBENCH_TOKEN must be printable ASCII, since it is sent in a header")
    return token or None


_AS_RECORDED = "Sgxbench-As-Recorded"
"""With it, a list of rulings has each under the name that its runs were measured under. It is a
header, since an older server refuses a parameter that it does not know."""
