"""Writes the static report and the figures as files."""
