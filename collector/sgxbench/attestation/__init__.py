"""Checks DCAP quotes offline, and what they say of a run. docs/attestation.md explains it."""
