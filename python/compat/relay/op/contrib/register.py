"""The pattern tables of MergeComposite, by their compilers' names."""

from baton.passes.partition.merge_composite import get_pattern_table, register_pattern_table

__all__ = ["get_pattern_table", "register_pattern_table"]
