"""Checks that the compiler keeps a program's results, and finds where it does not."""
