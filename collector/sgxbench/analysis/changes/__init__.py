"""Finds where series changed, and why. docs/regressions.md gives the method."""
