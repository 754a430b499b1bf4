"""Draws figures and histories, for a page or for print."""
