"""Talks to a dashboard's API, and tries again when the fault may pass."""

from __future__ import annotations

import ipaddress
import random
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, ValidationError

from sgxbench.definitions.table import Model
from sgxbench.errors import UsageError, WorkError
from sgxbench.pushing.protocol import _AS_RECORDED, _MORE, LARGEST_PAGE, MEDIA_TYPE

PAUSES_SECONDS = (1, 2, 4, 8)
_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 120
_ABOUT_THE_BODY = (400, 409, 413)


class RefusedError(WorkError):
    """The server will not take this upload, but may take others."""


class _NotFoundError(WorkError):
    """The server has no such route."""


class Receipt(BaseModel):
    added_samples: int
    added_rulings: int
    notices: list[str] = []


class _Paged(BaseModel, Generic[Model]):
    items: list[Model]
    total: int


class _Problem(BaseModel):
    error: str


class Client:
    """`tell` is given each warning. Use it in a `with`."""

    def __init__(
        self,
        url: str,
        token: str,
        tell: Callable[[str], None],
        pauses: Sequence[float] = PAUSES_SECONDS,
    ) -> None:
        self._token, self._tell, self._pauses = token, tell, pauses
        self.url, local = _checked(url)
        self._session = requests.Session()
        # A proxy that the environment names has no business with a token for this machine.
        self._session.trust_env = not local
        if not local and self.url.startswith("http:"):
            tell(f"warning: {self.url} is plain http, so the network can read the token: use https")

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.close()

    def items(self, path: str, host: str, model: type[Model]) -> Iterator[Model]:
        """All of a paged list."""
        offset = 0
        while True:
            query = {"host": host, "limit": LARGEST_PAGE, "offset": offset}
            options = {"params": query, "headers": {_AS_RECORDED: "true"}}
            page = self._ask(_Paged[model], "GET", path, **options)  # type: ignore[valid-type]
            yield from page.items
            offset += len(page.items)
            if not page.items or offset >= page.total:
                return

    def upload(self, body: bytes, more: bool = False) -> Receipt:
        headers = {"Content-Type": MEDIA_TYPE, _MORE: "true" if more else "false"}
        receipt = self._ask(Receipt, "POST", "runs", data=body, headers=headers, auth=self._sign)
        for notice in receipt.notices:
            self._tell(self._safe(notice))
        return receipt

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth`, since an entry in ~/.netrc would replace a plain header.
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _ask(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        options.update(allow_redirects=False, timeout=(_CONNECT_SECONDS, _ANSWER_SECONDS))
        for pause in (*self._pauses, None):
            try:
                response = self._session.request(method, f"{self.url}/api/v1/{path}", **options)
                if response.status_code < 300:
                    return model.model_validate_json(response.content)
            except ValidationError:
                raise WorkError(f"{self.url} does not answer as `sgxbench serve` does") from None
            except requests.exceptions.SSLError as error:
                raise WorkError(f"cannot trust {self.url}: {self._cause(error)}") from None
            except requests.RequestException as error:
                fault = f"cannot reach {self.url}: {self._cause(error)}"
            else:
                fault = self._fault(response)
                if method == "POST" and response.status_code in _ABOUT_THE_BODY:
                    raise RefusedError(fault)
                if response.status_code < 500:
                    raise (_NotFoundError if response.status_code == 404 else WorkError)(fault)
            if pause is not None:
                self._tell(f"{fault}; trying again in about {pause:g} s")
                # Hosts that failed together should not all come back together.
                time.sleep(pause * random.uniform(0.75, 1.25))
        raise WorkError(f"{fault}. What was sent is kept: push again later")

    def _fault(self, response: requests.Response) -> str:
        if response.is_redirect:
            target = self._safe(response.headers["Location"])
            return f"{self.url} redirects to {target}, where no token is sent: give the final URL"
        try:
            cause = _Problem.model_validate_json(response.content).error
        except ValidationError:
            cause = response.reason
        return f"{self.url} answered {response.status_code}: {self._safe(cause).rstrip('.')}"

    def _cause(self, error: BaseException) -> str:
        while inner := error.__cause__ or error.__context__:
            error = inner
        return self._safe(getattr(error, "strerror", None) or str(error))

    def _safe(self, text: str) -> str:
        """Another machine's words, fit for a terminal and a log."""
        # A short token would match inside ordinary words, and blotting those would spell it out.
        text = text.replace(self._token, "[token]") if len(self._token) >= 6 else text
        return "".join(each if each.isprintable() else " " for each in text[:500])


def _checked(url: str) -> tuple[str, bool]:
    """The dashboard's root, and whether it is on this machine."""
    if any(mark in url for mark in "@?#"):
        raise UsageError("the URL may hold no user, password or query: set SGXBENCH_TOKEN")
    try:
        parts = urlsplit(url.strip())
        requests.Request("GET", parts.geturl()).prepare()
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UsageError(f"bad URL {url!r}: give the dashboard's, such as http://127.0.0.1:8050")
    try:
        local = ipaddress.ip_address(parts.hostname).is_loopback
    except ValueError:
        local = parts.hostname == "localhost"
    return parts.geturl().rstrip("/").removesuffix("/api/v1/runs").removesuffix("/api/v1"), local
