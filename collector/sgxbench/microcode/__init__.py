"""Microcode revisions, and the Intel releases that they belong to."""
