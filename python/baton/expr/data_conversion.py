"""Converts definitions of data types, and patterns, to and from the dialect."""

from collections.abc import Callable, Iterator, Mapping

from mlir import ir

from baton.expr.data_types import Definitions, TypeData
from baton.expr.match import Pattern, PatternConstructor, PatternTuple, PatternVar, PatternWildcard
from baton.expr.nodes import Constructor, Var
from baton.expr.type_conversion import TYPE_PARAMS, TypeConverter
from baton.expr.types import TupleType, Type, TypeCall
from baton.expr.unifier import field_types
from baton.ir.dialect import data
from baton.ir.dialect.data import MatchPattern


def write_definition(definition: TypeData, converter: TypeConverter) -> None:
    constructors = definition.constructors
    attributes = {
        "type_name": ir.StringAttr.get(definition.header.name_hint),
        TYPE_PARAMS: converter.write_list(definition.type_vars),
        "constructors": ir.ArrayAttr.get([ir.StringAttr.get(x.name_hint) for x in constructors]),
        "fields": converter.write_list(TupleType(each.inputs) for each in constructors),
    }
    ir.Operation.create(data.DEFINITION, [], [], attributes)


def read_definitions(
    root: ir.Operation, converter: TypeConverter, known: Mapping[str, TypeData]
) -> Definitions:
    """The module's definitions. One that equals a `known` one is that same object."""
    converter.headers.update({name: each.header for name, each in known.items()})
    definitions = {}
    for op in data.definitions(root):
        header = converter.header(name := op.attributes["type_name"].value)
        pairs = zip(op.attributes["constructors"], converter.read_list(op, "fields"), strict=True)
        constructors = [Constructor(each.value, fields.parts, header) for each, fields in pairs]
        found = TypeData(header, converter.read_list(op, TYPE_PARAMS), constructors)
        definitions[name] = known[name] if known.get(name) == found else found
        definitions[name].register()
    return definitions


def pattern_to_dialect(pattern: Pattern) -> MatchPattern:
    parts = [pattern_to_dialect(each) for each in pattern.patterns]
    if isinstance(pattern, PatternConstructor):
        return {pattern.constructor.name_hint: parts}
    if isinstance(pattern, PatternTuple):
        return parts
    return pattern.var.name_hint if isinstance(pattern, PatternVar) else None


def pattern_from_dialect(
    pattern: MatchPattern,
    type_: Type,
    constructor: Callable[[str, str], Constructor],
    variable: Callable[[str], Var],
) -> Pattern:
    """The callbacks find a constructor by its type's name and its own, and make a variable."""

    def convert(parts: list[MatchPattern], types: Iterator[Type]) -> list[Pattern]:
        return [pattern_from_dialect(x, next(types), constructor, variable) for x in parts]

    if isinstance(pattern, dict):
        assert isinstance(type_, TypeCall)
        [(name, parts)] = pattern.items()
        found = constructor(type_.func.name_hint, name)
        return PatternConstructor(found, convert(parts, iter(field_types(found, type_.args))))
    if isinstance(pattern, list):
        return PatternTuple(convert(pattern, iter(type_.parts)))
    return PatternWildcard() if pattern is None else PatternVar(variable(pattern))
