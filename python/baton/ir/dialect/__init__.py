"""The relay dialect from Python: build ops with `ops`, and read them through `Node`."""
# ruff: noqa: F401

from baton.ir.dialect.builder import build, ops
from baton.ir.dialect.constants import frozen, make_elements, read_elements
from baton.ir.dialect.control import build_if, build_while, captured_values
from baton.ir.dialect.node import Node, constant_value, producer, users
from baton.ir.dialect.schema import SCHEMAS, OpSchema, Pattern
from baton.ir.dialect.types import DYNAMIC, Shape, Spec, TensorSpec, dtype_of, shape_of, spec_of
