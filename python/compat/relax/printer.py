"""Prints Relax as the script that `baton.script` parses."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from baton import tir
from baton.expr.nodes import GlobalVar, Op
from baton.expr.values import DictAttrs, FloatImm, IntImm
from baton.relax import expr as e
from baton.relax import struct_info as s
from baton.relax.analysis import all_global_vars
from baton.relax.names import Names
from baton.relax.operators import CALL_DPS_PACKED

_INDENT = "    "
_MOST_PRINTED_ELEMENTS = 16


def script(node: e.Node) -> str:
    printer = _Printer()
    if isinstance(node, e.Function):
        lines = printer.function(node, Names().new(node.attrs.get("global_symbol", "main")))
    elif isinstance(node, e.SeqExpr):
        lines = iter([*printer.blocks(node), printer.text(node.body)])
    elif isinstance(node, e.BindingBlock):
        lines = printer.block(node)
    elif isinstance(node, e.Binding | e.If):
        lines = printer.binding(e.VarBinding(e.Var("_"), node) if isinstance(node, e.If) else node)
    else:
        lines = iter([printer.text(node)])
    return "\n".join(lines)


def module_script(functions: Mapping[str, e.Function], attrs: DictAttrs) -> str:
    constants: dict[int, int] = {}
    members = [f"I.module_attrs({_Printer(constants).text(attrs)})"] if attrs else []
    for name in sorted(functions):
        members.append("\n".join(_Printer(constants).function(functions[name], name)))
    body = _indented("\n\n".join(members).split("\n"))
    return "\n".join(["@I.ir_module", "class Module:", *body])


e.SERVICES.update(script=script, module_script=module_script)


def _indented(lines: Any) -> Iterator[str]:
    return (line and _INDENT + line for line in lines)


def _call(name: str, *args: str, **keywords: str | None) -> str:
    named = (f"{key}={value}" for key, value in keywords.items() if value is not None)
    return f"{name}({', '.join([*args, *named])})"


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


class _Printer:
    """`unprinted` numbers what has no text, such as a large constant, by its `id`."""

    def __init__(self, unprinted: dict[int, int] | None = None) -> None:
        self._names = Names(["R", "T", "I", "Module", "cls", "float", "metadata"])
        self._unprinted = {} if unprinted is None else unprinted
        self._quotes_symbols = False
        self._is_nested = False

    def function(self, function: e.Function, name: str) -> Iterator[str]:
        is_nested, self._is_nested = self._is_nested, True
        attrs = dict(function.attrs)
        is_named = not is_nested and attrs.get("global_symbol") == name
        options = ["pure=False"] * (not function.is_pure)
        options += ["private=True"] * (not is_nested and not function.is_public)
        yield _call("@R.function", *options) if options else "@R.function"

        # The outermost function declares all symbols, but only after its own annotations.
        self._quotes_symbols = not is_nested
        params = [f"{self._names(x)}: {self.text(x.struct_info)}" for x in function.params]
        yield f"def {_call(name, *params)} -> {self.text(function.ret_struct_info)}:"
        self._quotes_symbols = False

        infos = [x.struct_info_ for x in e.walk(function.body) if isinstance(x, e.Var)]
        symbols = [] if is_nested else e.symbols_in([function.body, infos])
        lines = [f"{self._names(each)} = T.int64()" for each in symbols]
        if is_named:
            del attrs["global_symbol"]
        lines += [f"R.func_attr({self.text(attrs)})"] if attrs else []
        lines += ["cls = Module"] if not is_nested and all_global_vars(function) else []
        lines += self.blocks(function.body)
        yield from _indented([*lines, f"return {self.text(function.body.body)}"])

    def blocks(self, body: e.SeqExpr) -> list[str]:
        return [line for block in body.blocks for line in self.block(block)]

    def block(self, block: e.BindingBlock) -> Iterator[str]:
        lines = [line for binding in block.bindings for line in self.binding(binding)]
        if not isinstance(block, e.DataflowBlock):
            return iter(lines)
        outputs = (x.var for x in block.bindings if not isinstance(x.var, e.DataflowVar))
        lines.append(_call("R.output", *map(self._names, outputs)))
        return iter(["with R.dataflow():", *_indented(lines)])

    def binding(self, binding: e.Binding) -> Iterator[str]:
        var, value = binding.var, binding.value
        if isinstance(value, e.Function):
            yield from self.function(value, self._names(var))
        elif isinstance(value, e.If):
            yield f"if {self.text(value.cond)}:"
            yield from _indented(self._branch(value.true_branch, var))
            yield "else:"
            yield from _indented(self._branch(value.false_branch, var))
        else:
            text = self.text(value)
            if isinstance(binding, e.MatchCast):
                text = _call("R.match_cast", text, self.text(binding.struct_info))
            annotation = f": {self.text(var.struct_info)}" if var.struct_info_ else ""
            yield f"{self._names(var)}{annotation} = {text}"

    def _branch(self, branch: e.SeqExpr, result: e.Var) -> list[str]:
        """It ends by assigning to `result`, which its last binding does if that computes it."""
        is_open = branch.bindings and not isinstance(branch.blocks[-1], e.DataflowBlock)
        last = branch.bindings[-1] if is_open else None
        is_computed = last and isinstance(last.value, e.Call | e.TupleGetItem | e.If)
        if last and last.var is branch.body and (is_computed or isinstance(last, e.MatchCast)):
            self._names.alias(branch.body, result)
            return self.blocks(branch)
        return [*self.blocks(branch), f"{self._names(result)} = {self.text(branch.body)}"]

    def text(self, item: Any) -> str:
        """An expression, a struct info or an attribute, on one line."""
        match item:
            case s.StructInfo():
                return self._struct_info(item)
            case e.Expr() | GlobalVar() | Op():
                return self._expr(item)
            case tir.PrimExpr() if self._quotes_symbols:
                return json.dumps(item.text(self._names))
            case tir.PrimExpr():
                return re.sub(r"\b(?=(min|max)\()", "T.", item.text(self._names))
            case Mapping():
                entries = (f"{self.text(key)}: {self.text(x)}" for key, x in item.items())
                return "{" + ", ".join(entries) + "}"
            case list() | tuple():
                return f"[{', '.join(map(self.text, item))}]"
            case str():
                return json.dumps(item)
            case float() if not math.isfinite(item):
                return f'float("{item}")'
            case int() | float() | None:
                return repr(item)
        return self._unprintable(item)

    def _unprintable(self, item: Any) -> str:
        return f"metadata[{self._unprinted.setdefault(id(item), len(self._unprinted))}]"

    def _expr(self, expr: Any) -> str:
        match expr:
            case e.Var():
                return self._names(expr)
            case GlobalVar():
                return f"cls.{expr.name_hint}"
            case Op():
                return f"R.{expr.name.removeprefix('relax.')}"
            case e.Constant() if 0 < math.prod(expr.data.shape) <= _MOST_PRINTED_ELEMENTS:
                elements = self.text(expr.data.numpy().tolist())
                return _call("R.const", elements, self.text(expr.data.dtype))
            case e.ShapeExpr():
                return _call("R.shape", self.text(expr.values))
            case e.PrimValue():
                return _call("R.prim_value", self._number(expr.value))
            case e.ExternFunc():
                return self.text(expr.global_symbol)
            case e.Tuple():
                return _tuple([*map(self.text, expr.fields)])
            case e.TupleGetItem():
                return f"{self.text(expr.tuple_value)}[{expr.index}]"
            case e.Call():
                return self._call_text(expr)
        return self._unprintable(expr)

    def _number(self, value: Any) -> str:
        is_plain = not isinstance(value, IntImm | FloatImm) or value.dtype in ("int64", "float64")
        return self.text(value) if is_plain else _call(f"T.{value.dtype}", self.text(value))

    def _call_text(self, call: e.Call) -> str:
        args = [*map(self.text, call.args)]
        keywords = {key: self.text(value) for key, value in (call.attrs or {}).items()}
        if call.op is CALL_DPS_PACKED:
            results = call.sinfo_args
            keywords["out_sinfo"] = self.text(results[0] if len(results) == 1 else results)
        elif call.op is Op.get("relax.nn.pad"):
            keywords["pad_value"] = args.pop()  # It follows an attribute among the parameters.
        return _call(self.text(call.op), *args, **keywords)

    def _struct_info(self, info: s.StructInfo) -> str:
        match info:
            case s.TensorStructInfo() | s.ShapeStructInfo():
                extents = [*map(self.text, info.extents or ())]
                ndim = str(info.ndim) if info.extents is None and info.ndim >= 0 else None
                if isinstance(info, s.ShapeStructInfo):
                    values = [] if info.extents is None else [self.text(info.extents)]
                    return _call("R.Shape", *values, ndim=ndim)
                shape = [] if info.extents is None else [_tuple(extents)]
                dtype = self.text(info.dtype) if info.dtype else None
                return _call("R.Tensor", *shape, dtype=dtype, ndim=ndim)
            case s.PrimStructInfo() if info.value is None:
                return _call("R.Prim", self.text(info.dtype))
            case s.PrimStructInfo():
                return _call("R.Prim", value=self._number(info.value))
            case s.TupleStructInfo():
                return _call("R.Tuple", *map(self.text, info.fields))
            case s.FuncStructInfo():
                params = "None" if info.params is None else _tuple([*map(self.text, info.params)])
                return _call("R.Callable", params, self.text(info.ret), str(info.purity))
        return "R.Object"
