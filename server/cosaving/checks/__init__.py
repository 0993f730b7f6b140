"""Checks that cost no tokens, and the sandbox they run in."""
