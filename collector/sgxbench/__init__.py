"""Measures what Intel SGXv2 costs a database."""

from sgxbench import _forwarding

_forwarding.serve(__name__)
