"""The passes about lets and global functions."""

from collections.abc import Iterable
from functools import partial

from baton.ir.module import ENTRY
from baton.passes import format_pass
from baton.passes.language import normal_forms
from baton.passes.language.cps import to_cps, un_cps
from baton.passes.language.dead_code_elimination import eliminate_dead_code
from baton.passes.language.eta_expand import eta_expand
from baton.passes.language.inline import inline_globals
from baton.passes.language.lambda_lift import lift_lambdas
from baton.passes.language.partial_evaluate import partially_evaluate
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.transform.builtin.table import TYPES, built_in
from baton.transform.passes import BUILT_IN, ExprFunctionPass, ExprPass, Pass, PassInfo

__all__ = [
    "DeadCodeElimination",
    "EtaExpand",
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
    return ExprPass(
        PassInfo(1, "DeadCodeElimination", TYPES),
        lambda mod: eliminate_dead_code(mod, **options),
        format_pass("relay-dead-code-elimination", **options),
    )


@built_in
def PartialEvaluate() -> Pass:
    """Do, in place, all that does not depend on the parameters. It deletes nothing."""
    return ExprPass(PassInfo(1, "PartialEval"), partially_evaluate, "relay-partial-evaluate")


BUILT_IN["PartialEval"] = PartialEvaluate


@built_in
def EtaExpand(expand_constructor: bool = False, expand_global_var: bool = False) -> Pass:
    """Wrap each mention of a global function, or without flags each global function, in place."""
    options = {
        "expand_constructor": bool(expand_constructor),
        "expand_global_var": bool(expand_global_var),
    }
    text = format_pass("relay-eta-expand", **options)
    return ExprPass(PassInfo(1, "EtaExpand"), lambda mod: eta_expand(mod, **options), text)


@built_in
def LambdaLift() -> Pass:
    """Turn inner functions into global ones."""
    return ExprPass(PassInfo(1, "LambdaLift"), lift_lambdas, "relay-lambda-lift")


@built_in
def RemoveUnusedFunctions(entry_functions: Iterable[str] | None = None) -> Pass:
    """Delete, in place, the functions that the entries (by default, `main`) do not reach."""
    entries = (ENTRY,) if entry_functions is None else tuple(entry_functions)
    return ExprPass(
        PassInfo(1, "RemoveUnusedFunctions"),
        partial(remove_unused_functions, entry_functions=entries),
        format_pass("relay-remove-unused-functions", entry_functions=entries),
    )


@built_in
def Inline() -> Pass:
    """Inline the global functions that have the attribute `Inline`."""
    return ExprPass(PassInfo(1, "InlineGlobals"), inline_globals, "relay-inline")


BUILT_IN["InlineGlobals"] = Inline


@built_in
def ToANormalForm() -> Pass:
    """Bind every intermediate value with a let."""
    info = PassInfo(1, "ToANormalForm")
    return ExprPass(info, normal_forms.to_a_normal_form, "relay-to-a-normal-form")


@built_in
def ToBasicBlockNormalForm() -> Pass:
    """Bind each value that several scopes use with a let."""
    info, text = PassInfo(1, "ToBasicBlockNormalForm"), "relay-to-basic-block-normal-form"
    return ExprPass(info, normal_forms.to_basic_block_normal_form, text)


@built_in
def ToGraphNormalForm() -> Pass:
    """Replace let-bound variables by their values."""
    info, text = PassInfo(1, "ToGraphNormalForm"), "relay-to-graph-normal-form"
    return ExprFunctionPass(info, normal_forms.to_graph_normal_form, text)
