"""Who may write: whoever has the server's token."""

from __future__ import annotations

import hmac
import secrets

from flask import Flask, request, session
from flask_wtf.csrf import CSRFProtect
from werkzeug.exceptions import Forbidden, Unauthorized

from sgxbench_dashboard.server._site import site

csrf = CSRFProtect()
WRITES_ARE_OFF = "Writes are off, since the server was started without SGXBENCH_TOKEN."


def protect_forms(app: Flask) -> None:
    # A key of this process alone, so that a cookie tells nothing about the token.
    app.secret_key = secrets.token_bytes(32)
    app.config.update(
        SESSION_COOKIE_NAME="sgxbench", SESSION_COOKIE_SAMESITE="Strict", WTF_CSRF_TIME_LIMIT=None
    )
    csrf.init_app(app)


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
    """For a form. A browser gives the token once, and is remembered until either stops."""
    if not is_signed_in():
        require_token(request.form.get("token"))
        session["may_write"] = True
