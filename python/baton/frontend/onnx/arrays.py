"""The former place of `baton.ir.composing.arrays`."""

from baton.ir.composing.arrays import *  # noqa: F403
