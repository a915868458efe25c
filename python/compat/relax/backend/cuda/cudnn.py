"""The later home of `relax.backend.contrib.cudnn`."""

from baton.relax.backend.contrib.cudnn import partition_for_cudnn

__all__ = ["partition_for_cudnn"]
