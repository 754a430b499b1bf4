"""Every host's microcode on one screen."""

from __future__ import annotations

from flask import Blueprint, render_template

from sgxbench.services._fleet import fleet
from sgxbench_dashboard.server._site import _store, lab, site

blueprint = Blueprint("fleet", __name__)


@blueprint.get("/fleet/")
def index() -> str:
    return render_template("fleet.html", fleet=fleet(_store(), site().tracker, lab()))
