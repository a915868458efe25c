"""Automatic differentiation, in reverse mode."""
