"""Who may write: whoever has the server's token.

A form is taken if it has the token, or if it has the key that the browser's cookie has. Only a
browser that gave the token gets a cookie, so no page, link or forged post can replace one.
"""

from __future__ import annotations

import hashlib
import hmac
import secrets
from functools import cache
from typing import TypeVar

from flask import Flask, current_app, request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import BadRequest, Forbidden, Unauthorized

from sgxbench_dashboard.server._site import site

WRITES_ARE_OFF = "Writes are off, since the server was started without SGXBENCH_TOKEN."
_FOREIGN = "Nothing was saved, since the request did not come from a form of this dashboard."
_LONGEST_KEY = 200
_Exempt = TypeVar("_Exempt")


class _Guard:
    """Every POST needs a writer, but for the blueprints and views that check for themselves."""

    def __init__(self) -> None:
        self._exempt: list[object] = []

    def exempt(self, part: _Exempt) -> _Exempt:
        self._exempt.append(part)
        return part

    def check(self) -> None:
        if request.method in ("GET", "HEAD", "OPTIONS") or not request.endpoint:
            return
        blueprint = current_app.blueprints.get(request.blueprint or "")
        view = current_app.view_functions[request.endpoint]
        if blueprint not in self._exempt and view not in self._exempt:
            require_writer()


csrf = _Guard()


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Behind a proxy, only the browser says that it uses TLS."""
        return (request.origin or "").startswith("https://")


@cache
def _signing_key(token: str) -> bytes:
    """The same after a restart. It is slow to make, so a stolen cookie hardly helps to guess."""
    return hashlib.pbkdf2_hmac("sha256", token.encode(errors="replace"), b"sgxbench", 200_000)


def protect_forms(app: Flask) -> None:
    token = getattr(app.extensions.get("sgxbench"), "token", None)
    app.secret_key = key = _signing_key(token) if token else secrets.token_bytes(32)
    app.session_interface = _Cookies()
    app.config.update(
        # A host's ports share their cookies, so each token has a name of its own.
        SESSION_COOKIE_NAME=f"sgxbench-{hashlib.sha256(key).hexdigest()[:8]}",
        # Sent when a link on another site is followed, and never with that site's posts.
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.jinja_env.globals["csrf_token"] = _form_key
    app.before_request(csrf.check)


def _form_key() -> str:
    """A new one becomes the browser's if its form is sent with the token."""
    return session.get("form_key") or secrets.token_urlsafe(32)


def require_token(given: str | None) -> None:
    token = site().token
    if not token:
        raise Forbidden(WRITES_ARE_OFF)
    if not _same(given or "", token):
        raise Unauthorized("The token is missing or wrong. It is the server's SGXBENCH_TOKEN.")


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


def is_signed_in() -> bool:
    return bool(site().token and session.get("form_key"))


def require_writer() -> None:
    """For a form. A browser gives the token once, and is remembered until it closes."""
    key = request.form.get("csrf_token") or request.headers.get("X-CSRFToken", "")
    if not current_app.config.get("WTF_CSRF_ENABLED", True):
        key = _form_key()
    elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if elsewhere or not 0 < len(key) <= _LONGEST_KEY:
        raise BadRequest(_FOREIGN)
    if not (is_signed_in() and _same(key, session["form_key"])):
        require_token(request.form.get("token", "").strip())
        session.setdefault("form_key", key)
