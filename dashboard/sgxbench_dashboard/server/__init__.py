"""Serves the app: who may write, and what each request is answered from."""
