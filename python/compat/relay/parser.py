"""Reads Relay's text format."""

from baton.parser import *  # noqa: F403
