"""Makes a function take and give only tensors, as a compiled model does."""

from mlir import ir
from mlir.dialects import func

from baton.ir.dialect.types import port_spec, to_type
from baton.ir.native import native
from baton.passes.codegen.emit.scope import create
from baton.passes.linalg.upstream.scope import is_scalar


def _is_of_indices(type_: ir.Type) -> bool:
    element = type_.element_type if isinstance(type_, ir.RankedTensorType) else type_
    return isinstance(element, ir.IndexType)


def needs_boxing(type_: ir.Type) -> bool:
    return _is_of_indices(type_) or isinstance(type_, ir.IntegerType | ir.FloatType)


def box_ports(function: func.FuncOp) -> None:
    """A scalar becomes a tensor of rank 0, and an index an `i64`. There must be one block."""
    block = function.entry_block
    for argument in (each for each in block.arguments if needs_boxing(each.type)):
        uses, old = [(use.owner, use.operand_number) for use in argument.uses], argument.type
        was_scalar = is_scalar(argument)
        argument.set_type(boxed := to_type(port_spec(old)))
        with ir.InsertionPoint(native.ops_of(block)[0]), function.location:
            value = (
                create("tensor.extract", boxed.element_type, argument) if was_scalar else argument
            )
            value = create("arith.index_cast", old, value) if _is_of_indices(old) else value
        for user, position in uses:
            user.operands[position] = value
    terminator = native.last_op(block)
    with ir.InsertionPoint(terminator), terminator.location:
        native.set_operands(terminator, list(map(_boxed, terminator.operands)))
    update_signature(function)


def _boxed(value: ir.Value) -> ir.Value:
    if not needs_boxing(value.type):
        return value
    boxed = to_type(port_spec(value.type))
    if _is_of_indices(value.type):
        value = create("arith.index_cast", boxed.element_type if is_scalar(value) else boxed, value)
    return create("tensor.from_elements", boxed, value) if is_scalar(value) else value


def update_signature(function: func.FuncOp) -> None:
    """Gives a function of one block the types that its arguments and its results have now."""
    sides = function.arguments, native.last_op(function.entry_block).operands
    types = ([value.type for value in side] for side in sides)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
