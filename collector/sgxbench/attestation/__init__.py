"""Checks DCAP quotes offline, and what they say of a run. docs/lab/attestation.md explains it."""
