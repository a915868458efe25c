"""TVM's programs also import the script's namespaces from here."""

from baton.script import from_source, ir, ir_module, parse, relax, tir

__all__ = ["from_source", "ir", "ir_module", "parse", "relax", "tir"]
