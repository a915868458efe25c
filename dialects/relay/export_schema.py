"""Write what Python needs to know of each op: export_schema.py TOOLCHAIN OUT.json FAMILY.td..."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

Record = dict[str, Any]

PLAIN_ATTRIBUTES = {
    "BoolAttr": "bool",
    "F64Attr": "float",
    "F64ArrayAttr": "floats",
    "I64Attr": "int",
    "I64ArrayAttr": "ints",
    "Relay_Formulas": "formulas",
    "Relay_IntLists": "int_lists",
    "Relay_IntOrInts": "int_or_ints",
    "StrAttr": "string",
}


def describe_attribute(name: str, record: Record) -> Record:
    if "kind" in record:
        # The default is a C++ literal, which is JSON but for the braces.
        default = json.loads(record["defaultValue"].replace("{", "[").replace("}", "]"))
        return {"name": name, "kind": record["kind"], "default": default, "required": False}
    base = record["baseAttr"]["def"] if record["baseAttr"] else record["!name"]
    kind = PLAIN_ATTRIBUTES.get(base, "any")
    return {"name": name, "kind": kind, "default": None, "required": not record["isOptional"]}


def describe_operand(name: str, record: Record) -> Record:
    return {
        "name": name,
        "summary": record["summary"],
        "variadic": "Variadic" in record["!superclasses"],
    }


def describe_op(op: Record, records: Record, family: str) -> Record:
    operands, attributes = [], []
    for constraint, name in op["arguments"]["args"]:
        record = records[constraint["def"]]
        if "Attr" in record["!superclasses"]:
            attributes.append(describe_attribute(name, record))
        else:
            operands.append(describe_operand(name, record))
    traits = {trait["def"] for trait in op["traits"]}
    return {
        "name": op["opName"],
        "family": family,
        "summary": op["summary"],
        "description": textwrap.dedent(op["description"]).strip(),
        "example": textwrap.dedent(op["example"]).strip(),
        "pattern": records[op["pattern"]["def"]]["value"],
        "operator": "Relay_Operator" in op["!superclasses"],
        "composite": "Relay_Composite" in op["!superclasses"],
        "stateful": not traits & {"Pure", "RecursiveMemoryEffects"},
        "operands": operands,
        "attributes": attributes,
    }


def main(toolchain: str, output: str, *families: str) -> None:
    ops = []
    for family in map(Path, families):
        command = [f"{toolchain}/bin/llvm-tblgen", "--dump-json", str(family)]
        command += ["-I", str(family.parent), "-I", f"{toolchain}/include"]
        records = json.loads(subprocess.check_output(command))
        name = family.stem.removesuffix("Ops")
        ops += [
            describe_op(records[op], records, name) for op in records["!instanceof"]["Relay_Op"]
        ]
    Path(output).write_text(json.dumps(ops))


if __name__ == "__main__":
    main(*sys.argv[1:])
