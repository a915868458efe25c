"""Imports run one way, and never in a circle.

An import inside a function counts, and so does a module's name in a string. One for type checkers
alone does not.
"""

import ast
import graphlib
from pathlib import Path

import pytest

from baton.support.discovery import ALIASES

ROOT = Path(__file__).parents[2]

# From the top down. A module may import its own line and those below; the longest prefix places it.
# All of python/compat is above these, and `baton` itself stands with the driver.
LAYERS = [
    "cli",
    "tools",
    "driver",
    "frontend",
    "passes",
    "passes.quantize",
    "passes.codegen.cpu passes.codegen.gpu",
    "passes.partition passes.offload",
    "passes.codegen.plan",
    "passes.codegen.kernels passes.raising",
    "passes.graph passes.gradient",
    "passes.linalg passes.language",
    "passes.host passes.codegen",
    "expr tuning",
    "ir _native",
    "runtime offload",
    "support errors",
]
DEPTHS = {f"baton.{name}": depth for depth, line in enumerate(LAYERS) for name in line.split()}


def modules_in(folder, package):
    parts = {
        x: x.relative_to(ROOT / folder).with_suffix("").parts for x in (ROOT / folder).rglob("*.py")
    }
    return {".".join((package, *each)).removesuffix(".__init__"): x for x, each in parts.items()}


CORE = modules_in("python/baton", "baton") | modules_in("passes", "baton.passes")
COMPAT = modules_in("python/compat", "baton")
MODULES = CORE | COMPAT


def imports(module, node):
    """The modules that this syntax in `module` imports."""
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            assert not node.level, "imports are absolute"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module
        case ast.Constant(str(text)) if text.startswith("baton."):
            yield from {text.partition(":")[0]} & MODULES.keys()
        case ast.Call(ast.Name("import_submodules"), [ast.Name("__name__")]):
            yield from (each for each in MODULES if each.startswith(f"{module}."))
        case ast.If(ast.Name("TYPE_CHECKING")):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from imports(module, child)


def imports_of(module, source):
    """The table of aliases is loaded on behalf of users' programs, so that is no import."""
    return set(imports(module, ast.parse(source))) - {module, ALIASES}


SOURCES = {name: path.read_text() for name, path in MODULES.items()}
IMPORTS = {name: imports_of(name, source) for name, source in SOURCES.items()}


def depth_of(module):
    if module in COMPAT:
        return -1
    if module == "baton":
        return DEPTHS["baton.driver"]
    prefixes = [prefix for prefix in DEPTHS if f"{module}.".startswith(f"{prefix}.")]
    assert prefixes, f"{module} needs a place in LAYERS"
    return DEPTHS[max(prefixes, key=len)]


def upward(module, targets):
    ours = (each for each in targets if each.partition(".")[0] == "baton")
    return sorted(each for each in ours if depth_of(each) < depth_of(module))


def mentioning(text):
    return [name for name, source in SOURCES.items() if text in source]


def test_no_module_imports_a_higher_layer():
    assert {name: up for name, found in IMPORTS.items() if (up := upward(name, found))} == {}


def test_the_core_never_imports_compat():
    assert {(name, each) for name in CORE for each in IMPORTS[name] & COMPAT.keys()} == set()


def test_one_hook_loads_the_aliases():
    assert mentioning(ALIASES) == ["baton.support.discovery"]


def test_the_core_never_uses_an_alias():
    from baton.aliases import HOMES

    aliases = {
        (package, name)
        for package, homes in HOMES.items()
        for names in homes.values()
        for name in names.split()
    }
    used = {
        (node.module, alias.name)
        for name in CORE
        for node in ast.walk(ast.parse(SOURCES[name]))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert used & aliases == set()


def test_no_import_computes_the_name_of_a_module_of_another_package():
    assert mentioning('import_module(f"baton') == []


def test_there_are_no_cycles():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_the_runtime_imports_none_of_the_compilers_packages():
    found = {
        (name, target)
        for name, targets in IMPORTS.items()
        if depth_of(name) >= DEPTHS["baton.runtime"]
        for target in targets
        if target.partition(".")[0] in ("mlir", "onnx", "lark")
    }
    assert not found


def test_one_module_uses_the_internals_of_the_bindings():
    for name in ("_clear_live_operations", "enable_module_finalizer"):
        assert mentioning(name) == ["baton.ir.native"]


@pytest.mark.parametrize(
    ("module", "source", "wanted"),
    [
        ("baton.ir.layout", "from baton.passes.graph import cse", ["baton.passes.graph.cse"]),
        ("baton.runtime.model", "def f():\n  from baton import ir", ["baton.ir"]),
        ("baton.offload.dnnl", "import baton.passes.offload", ["baton.passes.offload"]),
        ("baton.ir.patterns", "load('baton.expr.nodes:Op')", ["baton.expr.nodes"]),
        ("baton.cli.main", "from baton import relay", ["baton.relay"]),
        ("baton.ir.layout", "if TYPE_CHECKING:\n  import baton.driver", []),
        ("baton.driver.api", "import baton.ir, numpy", []),
    ],
)
def test_the_rule_tells_up_from_down(module, source, wanted):
    assert upward(module, imports_of(module, source)) == wanted
