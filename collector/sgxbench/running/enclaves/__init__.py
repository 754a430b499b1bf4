"""Sizes, signs and drives enclaves."""
