"""Which of ONNX's ops the table covers, for the reference page."""

from typing import NamedTuple

import onnx
from onnx.defs import OpSchema

from baton.frontend.onnx.extensions import EXTENSIONS
from baton.frontend.onnx.survey import has_function_body
from baton.frontend.onnx.table import CONVERTERS, STATIC_INPUTS_OF_FUNCTIONS

NEWEST_OPSET = onnx.defs.onnx_opset_version()


class Coverage(NamedTuple):
    name: str
    since: int | None  # None if it is unsupported
    is_expanded: bool
    static_inputs: list[str]
    note: str


def list_coverage() -> list[Coverage]:
    history: dict[str, list[OpSchema]] = {}
    schemas = [*onnx.defs.get_all_schemas_with_history(), *EXTENSIONS.values()]
    for schema in sorted(schemas, key=lambda x: (x.domain, x.name, x.since_version)):
        history.setdefault(f"{schema.domain}.{schema.name}".lstrip("."), []).append(schema)
    return [_cover(name, versions) for name, versions in history.items()]


def _cover(name: str, versions: list[OpSchema]) -> Coverage:
    converters = CONVERTERS.get(name, [])
    served = [
        schema.since_version
        for schema in versions
        if has_function_body(schema) or any(x.since <= schema.since_version for x in converters)
    ]
    static = (
        converters[0].static_positions if converters else STATIC_INPUTS_OF_FUNCTIONS.get(name, ())
    )
    names = [versions[-1].inputs[position].name for position in static]
    note = "; ".join(filter(None, (each.note for each in converters)))
    return Coverage(name, min(served, default=None), not converters, names, note)
