"""Limits that no longer hold."""

MAX_EXPORT_BYTES = 2**30
