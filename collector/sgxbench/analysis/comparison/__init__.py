"""Compares two sets of runs. docs/compare.md gives the method."""
