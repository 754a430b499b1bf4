"""Finds where series changed, and why. docs/results/regressions.md gives the method."""
