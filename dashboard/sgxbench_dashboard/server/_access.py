"""Who may write: whoever has the server's token."""

from __future__ import annotations

import hashlib
import hmac
import secrets
from functools import cache

from flask import Flask, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_wtf.csrf import CSRFProtect
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, Unauthorized

from sgxbench_dashboard.server._site import site

csrf = CSRFProtect()
WRITES_ARE_OFF = "Writes are off, since the server was started without SGXBENCH_TOKEN."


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
        WTF_CSRF_TIME_LIMIT=None,
    )
    csrf.init_app(app)


def unknown_form() -> HTTPException:
    """In place of a CSRFError. A form of ours that lost its cookie may be sent again."""
    elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if elsewhere or not request.form.get("csrf_token"):
        # Its page has no form, which would give the browser a new cookie and so sign it out.
        return BadRequest(
            "Nothing was saved, since the request did not come from a form of this dashboard."
        )
    return Unauthorized("The server no longer knows this browser. Give its token, and save again.")


def require_token(given: str | None) -> None:
    token = site().token
    if not token:
        raise Forbidden(WRITES_ARE_OFF)
    if not hmac.compare_digest(
        (given or "").encode(errors="replace"), token.encode(errors="replace")
    ):
        raise Unauthorized("The token is missing or wrong. It is the server's SGXBENCH_TOKEN.")


def is_signed_in() -> bool:
    return bool(site().token and session.get("may_write"))


def require_writer() -> None:
    """For a form. A browser gives the token once, and is remembered until it closes."""
    if not is_signed_in():
        require_token(request.form.get("token", "").strip())
        session["may_write"] = True
