"""Tells the operator what happened in the lab, once. docs/lab/messages.md sets it up."""
