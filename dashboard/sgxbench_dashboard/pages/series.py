"""Pages."""

from flask import Blueprint

blueprint = Blueprint("series", __name__)


@blueprint.get("/series/")
def index() -> str:
    return ""


@blueprint.get("/series/<name>/")
def show(name: str) -> str:
    return ""
