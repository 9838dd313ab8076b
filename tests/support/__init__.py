"""Helpers for the black-box tests. Nothing here shares code with the library."""
