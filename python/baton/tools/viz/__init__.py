"""Draws a model as it is after each stage of the compiler."""
