"""Saves expressions, types, modules and attributes as JSON, and loads them again.

The text has a flat table of `nodes`, so a graph of any depth makes no deep JSON. A node is its
`kind` and its fields. A field is a plain JSON value, or `{"node": n}` for an earlier node.
`definitions` lists the data types that the constructors have joined, and `root` is the value.

`pickle` would recurse on each level of an expression, so it gets this text too. The leaves go
beside the text, where they stay shared with whatever else is pickled.
"""

import base64
import copyreg
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import BatonError, ModelError, UnsupportedError
from baton.expr import match, nodes, types, values
from baton.expr.data_types import TypeData
from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.expr.types import Type
from baton.ir.dialect.types import is_supported
from baton.runtime.ndarray import NDArray
from baton.support.recursion import depth_first

_FORMAT, _VERSION = "baton-relay", 1

_TYPE, _TYPES, _SPAN = Type | None, [Type], {"span": values.Span | None}
_ATTRS, _EXPRS, _PATTERNS = values.Attrs | None, [Expr], [match.Pattern]

# Each class's fields, in the order of its parameters, with what they must hold.
_FIELDS: dict[type, dict[str, Any]] = {
    nodes.Call: {"op": Expr, "args": _EXPRS, "attrs": _ATTRS, "type_args": _TYPES, **_SPAN},
    nodes.Constant: {"data": NDArray, **_SPAN},
    nodes.Constructor: {"name_hint": str, "inputs": _TYPES, "belong_to": types.GlobalTypeVar},
    nodes.Function: {
        "params": _EXPRS,
        "body": Expr,
        "ret_type": _TYPE,
        "type_params": [types.TypeVar],
        "attrs": _ATTRS,
        **_SPAN,
    },
    nodes.GlobalVar: {"name_hint": str, "_checked_type_": _TYPE, **_SPAN},
    nodes.Id: {"name_hint": str},
    nodes.If: {"cond": Expr, "true_branch": Expr, "false_branch": Expr, **_SPAN},
    nodes.Let: {"var": Expr, "value": Expr, "body": Expr, **_SPAN},
    nodes.RefCreate: {"value": Expr, **_SPAN},
    nodes.RefRead: {"ref": Expr, **_SPAN},
    nodes.RefWrite: {"ref": Expr, "value": Expr, **_SPAN},
    nodes.Tuple: {"fields": _EXPRS, **_SPAN},
    nodes.TupleGetItem: {"tuple_value": Expr, "index": int, **_SPAN},
    nodes.Var: {"vid": nodes.Id, "type_annotation": _TYPE, **_SPAN},
    match.Clause: {"lhs": match.Pattern, "rhs": Expr},
    match.Match: {"data": Expr, "clauses": [match.Clause], "complete": bool, **_SPAN},
    match.PatternConstructor: {"constructor": Expr, "patterns": _PATTERNS},
    match.PatternTuple: {"patterns": _PATTERNS},
    match.PatternVar: {"var": Expr},
    match.PatternWildcard: {},
    TypeData: {"header": Type, "type_vars": _TYPES, "constructors": _EXPRS, **_SPAN},
    types.FuncType: {
        "arg_types": _TYPES,
        "ret_type": _TYPE,
        "type_params": [types.TypeVar],
        "type_constraints": _TYPES,
        **_SPAN,
    },
    types.GlobalTypeVar: {"name_hint": str, "kind": int, **_SPAN},
    types.IncompleteType: {"kind": int, **_SPAN},
    types.RefType: {"value": Type, **_SPAN},
    types.TensorType: {"shape": [int | values.Any], "dtype": str, **_SPAN},
    types.TupleType: {"fields": _TYPES, **_SPAN},
    types.TypeCall: {"func": Type, "args": _TYPES, **_SPAN},
    types.TypeRelation: {"name": str, "args": _TYPES, "num_inputs": int, "attrs": _ATTRS, **_SPAN},
    types.TypeVar: {"name_hint": str, "kind": int, **_SPAN},
    values.Any: {"name": str},
    values.FloatImm: {"dtype": str, "value": float},
    values.IntImm: {"dtype": str, "value": int},
    values.SourceName: {"name": str},
    values.Span: {
        "source_name": values.SourceName,
        **dict.fromkeys(("line", "end_line", "column", "end_column"), int),
    },
}
_CLASSES = {each.__name__: each for each in _FIELDS}
_MAPPINGS = {"Attrs": values.Attrs, "DictAttrs": values.DictAttrs, "Map": dict}
_WITH_CHILDREN = (
    *(nodes.Call, nodes.Function, nodes.If, nodes.Let, nodes.Tuple, nodes.TupleGetItem),
    *(nodes.RefCreate, nodes.RefRead, nodes.RefWrite, match.Match),
)


def save_json(node: Any) -> str:
    """The text that `load_json` turns back into `node`, with its sharing, constants and types."""
    return _Writer().write(node)


def load_json(json_str: str | bytes) -> Any:
    """What `save_json` was given. Variables are new objects, and operators the registered ones."""
    try:
        document = json.loads(json_str)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"this is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ModelError("this JSON was not written by Baton's save_json; TVM's is not read")
    if (version := document.get("version")) != _VERSION:
        raise ModelError(f"the JSON has version {version!r}, but this Baton reads {_VERSION}")
    reader = _Reader()
    try:
        return reader.read(document)
    except (BatonError, TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelError(f"the JSON is damaged at node {len(reader.table)}: {reason}") from None


def _pickled(expr: Expr) -> tuple[Any, ...]:
    structure = *_WITH_CHILDREN, match.Clause, match.Pattern, values.Array
    writer = _Writer(lambda value: not isinstance(value, structure))
    return _unpickled, (writer.write(expr), writer.leaves)


def _unpickled(text: str, leaves: Sequence[Any]) -> Expr:
    return _Reader(leaves).read(json.loads(text))


for _kind in _WITH_CHILDREN:
    copyreg.pickle(_kind, _pickled)


def _is_plain(value: Any) -> bool:
    if isinstance(value, values.IntImm | values.FloatImm):
        return False
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str | None)


def _take_apart(value: Any) -> tuple[str, Any]:
    """A value's kind, and its fields: a dict of them, or a list."""
    if type(value) in _FIELDS:
        fields = {name: getattr(value, name) for name in _FIELDS[type(value)]}
        # A constructor's type comes from its definition.
        is_typed = isinstance(value, Expr) and not isinstance(value, nodes.Constructor)
        found = {"_checked_type_": value._checked_type_} if is_typed else {}
        return type(value).__name__, fields | found
    match value:
        case nodes.Op():
            return "Op", [value.name]
        case IRModule():
            return "IRModule", [value.functions, value.type_definitions, value.attrs]
        case NDArray() | np.ndarray():
            data = np.asarray(value)
            return "NDArray", [
                data.dtype.name,
                base64.b64encode(data.tobytes()).decode(),
                *data.shape,
            ]
        case Mapping():
            kind = type(value).__name__ if isinstance(value, values.Attrs) else "Map"
            return kind, [part for key in value for part in (key, value[key])]
        case list() | tuple():
            return "Array", list(value)
        case float():
            return "Float", [repr(float(value))]
    raise UnsupportedError(f"save_json cannot save a {type(value).__name__}")


class _Writer:
    """Values go by `id`, since equal ones may be distinct, and not all can be hashed.

    One that `is_leaf` is not written, but gets a place among the `leaves`.
    """

    def __init__(self, is_leaf: Callable[[Any], bool] = lambda _: False) -> None:
        self.leaves: list[Any] = []
        self._is_leaf = is_leaf
        self._values: dict[int, Any] = {}
        self._parts: dict[int, tuple[str, Any]] = {}
        self._positions: dict[int, int] = {}
        self._definitions: dict[int, TypeData] = {}

    def write(self, root: Any) -> str:
        table: list[dict[str, Any]] = []
        for key in depth_first(self._roots(root), self._children):
            kind, fields = self._parts[key]
            if isinstance(fields, dict):
                written: Any = {name.strip("_"): self._field(x) for name, x in fields.items()}
            else:
                written = [self._field(each) for each in fields]
            self._positions[key] = len(table)
            table.append({"kind": kind, "fields": written})
        definitions = [self._field(each) for each in self._definitions.values()]
        content = {"root": self._field(root), "definitions": definitions, "nodes": table}
        return json.dumps({"format": _FORMAT, "version": _VERSION, **content})

    def _roots(self, root: Any) -> Iterator[int]:
        """A definition and its constructors refer to each other, so it is a root of its own."""
        yield from self._noted([root])
        while pending := [x for key, x in self._definitions.items() if key not in self._parts]:
            yield from self._noted(pending)

    def _noted(self, given: Any) -> list[int]:
        found = {id(each): each for each in given if not _is_plain(each)}
        self._values |= found
        return list(found)

    def _children(self, key: int) -> list[int]:
        value = self._values[key]
        if self._is_leaf(value):
            self._parts[key] = "Leaf", [len(self.leaves)]
            self.leaves.append(value)
            return []
        if isinstance(value, nodes.Constructor | types.GlobalTypeVar) and value.definition:
            self._definitions[id(value.definition)] = value.definition
        _, fields = self._parts[key] = _take_apart(value)
        return self._noted(fields.values() if isinstance(fields, dict) else fields)

    def _field(self, value: Any) -> Any:
        return value if _is_plain(value) else {"node": self._positions[id(value)]}


class _Reader:
    def __init__(self, leaves: Sequence[Any] = ()) -> None:
        self.table: list[Any] = []
        self._leaves = leaves

    def read(self, document: dict[str, Any]) -> Any:
        for node in document["nodes"]:
            kind, fields = node["kind"], node["fields"]
            if kind in _CLASSES:
                self.table.append(self._object(_CLASSES[kind], fields))
            elif kind == "Leaf":
                self.table.append(self._leaves[fields[0]])
            else:
                self.table.append(_container(kind, [self._field(each) for each in fields]))
        for each in document["definitions"]:
            self._field(each, TypeData).register()
        return self._field(document["root"])

    def _object(self, kind: type, fields: dict[str, Any]) -> Any:
        wanted = _FIELDS[kind].items()
        made = kind(*(self._field(fields[name.strip("_")], each) for name, each in wanted))
        if isinstance(made, Expr):
            made._checked_type_ = self._field(fields.get("checked_type"), _TYPE)
        return made

    def _field(self, written: Any, wanted: Any = object) -> Any:
        value = written
        if isinstance(written, dict | list):
            position = written.get("node") if isinstance(written, dict) else None
            if type(position) is not int or not 0 <= position < len(self.table):
                raise ValueError("a field must be a plain value, or name an earlier node")
            value = self.table[position]
        is_list = isinstance(wanted, list)
        for each in value if is_list else [value]:
            if not isinstance(each, wanted[0] if is_list else wanted):
                raise TypeError(f"a field cannot hold this {type(each).__name__}")
        return value


def _container(kind: str, fields: list[Any]) -> Any:
    match kind, fields:
        case "Op", [str(name)]:
            return nodes.Op.get(name)
        case "IRModule", [functions, definitions, attrs]:
            return IRModule(functions, definitions, attrs)
        case "NDArray", [str(name), str(content), *shape]:
            if not is_supported(dtype := np.dtype(values.dtype_name(name))):
                raise ValueError(f"the dtype {name} is not supported")
            data = bytearray(base64.b64decode(content, validate=True))
            return NDArray(np.frombuffer(data, dtype).reshape(shape))
        case "Array", _:
            return values.Array(fields)
        case "Float", [str(text)]:
            return float(text)
        case _ if kind in _MAPPINGS:
            return _MAPPINGS[kind](dict(zip(fields[::2], fields[1::2], strict=True)))
    raise ValueError(f"there is no kind of node {kind!r} with such fields")
