"""How results are shown: one Flask app, served live or frozen into a static report."""

from sgxbench import _forwarding

_forwarding.serve(__name__)
