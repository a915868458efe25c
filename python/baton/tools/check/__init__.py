"""Checks that the compiler keeps a program's results, and finds where it does not."""

from baton.tools.check.instrument import MismatchError, PassCheckInstrument

__all__ = ["MismatchError", "PassCheckInstrument"]
