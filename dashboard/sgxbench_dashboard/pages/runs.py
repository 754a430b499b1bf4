"""Pages."""

from flask import Blueprint

blueprint = Blueprint("runs", __name__)


@blueprint.get("/runs/")
def index() -> str:
    return ""


@blueprint.get("/runs/<uuid>/")
def show(uuid: str) -> str:
    return ""


@blueprint.get("/hosts/<name>/")
def host(name: str) -> str:
    return ""
