"""Spaces of configs, logs, and the search. `baton.tools.tune` builds and times the candidates."""
