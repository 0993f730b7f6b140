"""Turns a model's reply into a new state of the code. Nothing here writes a file."""
