"""Relay's expressions: a front end to the dialect, and a view of it that loses nothing."""
