"""The passes about lets and global functions."""

from collections.abc import Iterable

from baton.expr.inference import infer_new_nodes
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.expr.types import Type
from baton.ir.module import ENTRY
from baton.passes.language import normal_forms
from baton.passes.language.cps import to_cps, un_cps
from baton.passes.language.dead_code_elimination import eliminate_dead_code
from baton.passes.language.defunctionalization import defunctionalize
from baton.passes.language.eta_expand import eta_expand
from baton.passes.language.inline import inline_globals
from baton.passes.language.lambda_lift import lift_lambdas
from baton.passes.language.partial_evaluate import partially_evaluate
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.transform.builtin.table import TYPES, built_in, expr_pass
from baton.transform.passes import BUILT_IN, ExprFunctionPass, ExprPass, Pass, PassInfo

__all__ = [
    "AnnotateSpans",
    "DeadCodeElimination",
    "Defunctionalization",
    "EtaExpand",
    "InferTypeLocal",
    "Inline",
    "LambdaLift",
    "PartialEvaluate",
    "RemoveUnusedFunctions",
    "ToANormalForm",
    "ToBasicBlockNormalForm",
    "ToGraphNormalForm",
    "to_cps",
    "un_cps",
]


@built_in
def DeadCodeElimination(inline_once: bool = False, ignore_impurity: bool = False) -> Pass:
    """Remove unused lets and, with `inline_once`, substitute those that are used once."""
    options = {"inline_once": bool(inline_once), "ignore_impurity": bool(ignore_impurity)}
    return expr_pass(PassInfo(1, "DeadCodeElimination", TYPES), eliminate_dead_code, **options)


@built_in
def PartialEvaluate() -> Pass:
    """Do, in place, all that does not depend on the parameters. It deletes nothing."""
    return expr_pass(PassInfo(1, "PartialEval"), partially_evaluate)


BUILT_IN["PartialEval"] = PartialEvaluate


@built_in
def EtaExpand(expand_constructor: bool = False, expand_global_var: bool = False) -> Pass:
    """Wrap constructors or mentions of global functions, or else each function, in place."""
    options = {
        "expand_constructor": bool(expand_constructor),
        "expand_global_var": bool(expand_global_var),
    }
    return expr_pass(PassInfo(1, "EtaExpand"), eta_expand, **options)


@built_in
def LambdaLift() -> Pass:
    """Turn inner functions into global ones."""
    return expr_pass(PassInfo(1, "LambdaLift"), lift_lambdas)


@built_in
def RemoveUnusedFunctions(entry_functions: Iterable[str] | None = None) -> Pass:
    """Delete, in place, the functions that the entries (by default, `main`) do not reach."""
    entries = (ENTRY,) if entry_functions is None else tuple(entry_functions)
    info = PassInfo(1, "RemoveUnusedFunctions")
    return expr_pass(info, remove_unused_functions, entry_functions=entries)


@built_in
def Inline() -> Pass:
    """Inline the global functions that have the attribute `Inline`."""
    return expr_pass(PassInfo(1, "InlineGlobals"), inline_globals)


BUILT_IN["InlineGlobals"] = Inline


@built_in
def ToANormalForm() -> Pass:
    """Bind every intermediate value with a let."""
    return expr_pass(PassInfo(1, "ToANormalForm"), normal_forms.to_a_normal_form)


@built_in
def ToBasicBlockNormalForm() -> Pass:
    """Bind each value that several scopes use with a let."""
    return expr_pass(PassInfo(1, "ToBasicBlockNormalForm"), normal_forms.to_basic_block_normal_form)


@built_in
def ToGraphNormalForm() -> Pass:
    """Replace let-bound variables by their values."""
    info = PassInfo(1, "ToGraphNormalForm")
    return expr_pass(info, normal_forms.to_graph_normal_form, ExprFunctionPass)


def Defunctionalization(func: Function, mod: IRModule) -> Function:
    """A first-order function that computes the same. `mod` gains what it calls."""
    return defunctionalize(func, mod)


def InferTypeLocal(expr: Expr) -> Type:
    """The type of `expr`, which also becomes its `checked_type`. Typed parts are trusted."""
    expr._local_type = infer_new_nodes(expr).checked_type
    return expr.checked_type


@built_in
def AnnotateSpans() -> Pass:
    """Print the module and parse it again, so that each node has a span in that text."""

    def annotate(mod: IRModule) -> IRModule:
        # The parser is slow to import, and few programs need it.
        from baton.expr.text import parse

        return parse(mod.astext(show_meta_data=True), "GeneratedSource", mod)

    return ExprPass(PassInfo(0, "AnnotateSpans"), annotate, None)
