"""Finds where series changed, and why. docs/method/changes.md gives the method."""
