"""Measures what Intel SGXv2 costs a database."""
