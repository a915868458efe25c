"""Imports run one way. One inside a function counts too; one for type checkers alone does not."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# From the top down. A module may import its own line and those below; the longest prefix places it.
LAYERS = [
    "cli",
    "tools autotvm relay contrib transform instrument te tir testing parser onnx_backend nd error",
    "driver",
    "frontend",
    "passes passes.pipelines",
    "passes.quantize",
    "passes.cpu passes.gpu",
    "passes.partition",
    "passes.kernels",
    "passes.graph passes.gradient",
    "passes.linalg passes.language",
    "passes.host passes.emit",
    "offload.tensorrt offload.cudnn.patterns offload.dnnl.patterns offload.dnnl.steps "
    "offload.dnnl.rules global_functions",
    "ir target toolchain _native",
    "runtime offload",
    "errors files file_kinds limits installation isolation",
]
DEPTHS = {f"baton.{name}": depth for depth, line in enumerate(LAYERS) for name in line.split()}
RUNTIME = DEPTHS["baton.runtime"]

# Imports that go up. Each is inside a function that is called only to compile.
LATE = {
    ("baton.offload.cudnn", "baton.offload.cudnn.patterns"),
    ("baton.offload.dnnl", "baton.offload.dnnl.patterns"),
    ("baton.offload.dnnl", "baton.offload.dnnl.steps"),
    ("baton.runtime.inference", "baton.runtime.inference_compiler"),
}


def modules():
    found = {}
    for folder, package in (("python/baton", "baton"), ("passes", "baton.passes")):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            found[".".join((package, *parts)).removesuffix(".__init__")] = path
    return found


MODULES = modules()


def imports(node, is_late=False):
    """The modules that this syntax imports, each with whether that is inside a function."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_late) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            yield submodule if submodule in MODULES else node.module, is_late
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, is_late or isinstance(node, ast.FunctionDef))


def depth_of(module):
    if module == "baton":
        return len(LAYERS) - 1  # it loads the rest only on demand
    prefixes = [prefix for prefix in DEPTHS if f"{module}.".startswith(f"{prefix}.")]
    assert prefixes, f"{module} needs a place in LAYERS"
    return DEPTHS[max(prefixes, key=len)]


def upward_imports(module, source):
    return [
        target
        for target, is_late in imports(ast.parse(source))
        if target.partition(".")[0] == "baton"
        and depth_of(target) < depth_of(module)
        and not (is_late and (module, target) in LATE)
    ]


def test_no_module_imports_a_higher_layer():
    found = {name: upward_imports(name, path.read_text()) for name, path in MODULES.items()}
    assert {name: targets for name, targets in found.items() if targets} == {}


def test_the_runtime_imports_none_of_the_compilers_packages():
    found = {
        (name, target)
        for name, path in MODULES.items()
        if depth_of(name) >= RUNTIME
        for target, _ in imports(ast.parse(path.read_text()))
        if target.partition(".")[0] in ("mlir", "onnx", "lark")
    }
    assert not found


@pytest.mark.parametrize(
    ("module", "source", "wanted"),
    [
        ("baton.ir.layout", "from baton.passes.graph import cse", ["baton.passes.graph.cse"]),
        ("baton.runtime.model", "def f():\n  from baton import ir", ["baton.ir"]),
        ("baton.offload.dnnl", "import baton.offload.dnnl.steps", ["baton.offload.dnnl.steps"]),
        ("baton.driver.api", "import baton.ir, numpy", []),
    ],
)
def test_the_rule_tells_up_from_down(module, source, wanted):
    assert upward_imports(module, source) == wanted
