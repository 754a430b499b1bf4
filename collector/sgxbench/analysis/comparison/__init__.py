"""Compares two sets of runs. docs/results/compare.md gives the method."""
