"""Pattern tables, and the partitioning for each back end that comes with Baton."""

from baton.relay.op.contrib.register import get_pattern_table, register_pattern_table
from baton.support.discovery import lazy_names as _lazy_names

__all__ = ["get_pattern_table", "register_pattern_table"]

__getattr__ = _lazy_names(__name__)
