"""Each op's operands, attributes and fusion pattern, as the build exported them from ODS."""

import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from baton.ir.native import NATIVE_PATH


class Pattern(IntEnum):
    """What an op may fuse with. The numbers are Relay's."""

    ELEMWISE = 0
    BROADCAST = 1
    INJECTIVE = 2
    COMM_REDUCE = 3
    OUT_ELEMWISE_FUSABLE = 4
    TUPLE = 7
    OPAQUE = 8


@dataclass(frozen=True)
class OperandSchema:
    name: str
    summary: str
    variadic: bool


@dataclass(frozen=True)
class AttributeSchema:
    name: str
    kind: str  # a key of attributes.TO_ATTRIBUTE, such as ints; any is a raw MLIR attribute
    default: Any
    required: bool


@dataclass(frozen=True)
class OpSchema:
    name: str  # without the dialect's prefix, as in "nn.conv2d"
    family: str
    summary: str
    description: str
    example: str
    pattern: Pattern
    operator: bool  # its result follows from its operands and attributes
    stateful: bool
    operands: tuple[OperandSchema, ...]
    attributes: dict[str, AttributeSchema]
    composite: bool = False  # a decomposition defines it


def _read(op: dict[str, Any]) -> OpSchema:
    parts: dict[str, Any] = {
        "pattern": Pattern(op["pattern"]),
        "operands": tuple(OperandSchema(**operand) for operand in op["operands"]),
        "attributes": {each["name"]: AttributeSchema(**each) for each in op["attributes"]},
    }
    return OpSchema(**op | parts)


SCHEMAS = {
    op["name"]: _read(op) for op in json.loads(NATIVE_PATH.with_name("ops.json").read_text())
}
