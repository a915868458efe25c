"""The former place of `baton.ir.composing.tensor`."""

from baton.ir.composing.tensor import *  # noqa: F403
