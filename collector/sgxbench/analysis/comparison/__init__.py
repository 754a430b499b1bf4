"""Compares two sets of runs. docs/method/verdicts.md gives the method."""
