"""Passes from the relay dialect to the relay dialect."""
