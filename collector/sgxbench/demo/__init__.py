"""A made-up lab history, with which to try sgxbench. None of it was measured."""
