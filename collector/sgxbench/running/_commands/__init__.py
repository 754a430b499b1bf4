"""Measures a command, which knows nothing of sgxbench."""
