"""Sends a store's runs to a central dashboard."""
