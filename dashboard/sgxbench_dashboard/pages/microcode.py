"""Pages."""

from flask import Blueprint

blueprint = Blueprint("microcode", __name__)


@blueprint.get("/microcode/")
def index() -> str:
    return ""


@blueprint.get("/microcode/releases/<name>/")
def release(name: str) -> str:
    return ""
